/* CPython's main, with _json built in. Debian ships that module as a shared library. */
struct object;
struct object *PyInit__json(void);
int PyImport_AppendInittab(const char *name, struct object *(*init)(void));
int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv)
{
    return PyImport_AppendInittab("_json", PyInit__json) ? 1 : Py_BytesMain(argc, argv);
}
