/* CPython's main, with _json built in. Debian ships that module as a shared library. */
#include <Python.h>

PyObject *PyInit__json(void);

int main(int argc, char **argv)
{
    return PyImport_AppendInittab("_json", PyInit__json) ? 1 : Py_BytesMain(argc, argv);
}
