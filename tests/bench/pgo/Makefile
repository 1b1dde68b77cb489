# Builds one program of the PGO benchmark as `app`. program.mk sets SOURCES, DEFINES and LIBS, and EXTRA takes the
# flags that tell one build from another.
CC = clang-22
CXX = clang++-22
LDFLAGS = -fuse-ld=lld
MAKEFLAGS += --no-builtin-rules
include program.mk

OBJECTS = $(addsuffix .o,$(basename $(SOURCES)))
app: $(OBJECTS) ; $(if $(filter %.cpp,$(SOURCES)),$(CXX),$(CC)) -O2 $(EXTRA) $(LDFLAGS) $^ $(LIBS) -o $@
%.o: %.c ; $(CC) -O2 $(DEFINES) $(EXTRA) -c $< -o $@
%.o: %.cpp ; $(CXX) -O2 $(DEFINES) $(EXTRA) -c $< -o $@
