/* Two devices that do nothing. Addresses are made up, and launches and copies are counted. */
#include <Python.h>

enum { TO_DEVICE = 1, TO_HOST = 2, WARP_SIZE = 10, PROCESSORS = 16, MAJOR = 75, MINOR = 76 };

long launches, copies_to_host, copies_to_device;
static __thread int current_device;
static __thread int own_copies_to_host;
static long next_address = 1L << 44;

long zero(void) { return 0; }
long one(void) { return 1; }
PyObject *none(void) { Py_RETURN_NONE; }
PyObject *python_zero(void) { return PyLong_FromLong(0); }

PyObject *launch(void) { launches++; Py_RETURN_NONE; }

int version(void) { return 13000; }
int major_version(void) { return 13; }
int device_count(void) { return 2; }
int get_device(void) { return current_device; }
PyObject *set_device(int device) { current_device = device; Py_RETURN_NONE; }
PyObject *properties(void) { return Py_BuildValue("{s:i,s:y}", "warpSize", 32, "name", "no driver"); }
int function_attribute(void) { return 1024; }

int device_attribute(int which) {
  switch (which) {
    case MAJOR: return 9;
    case MINOR: return 0;
    case PROCESSORS: return 132;
    case WARP_SIZE: return 32;
    default: return 1024;
  }
}

long allocate(size_t size) {
  long address = next_address;
  next_address += (size / 512 + 2) * 512;
  return address;
}
long allocate_on_host(size_t size) { return (long)calloc(1, size); }
PyObject *free_on_host(long address) { free((void *)address); Py_RETURN_NONE; }

int copies_to_host_by_this_thread(void) { return own_copies_to_host; }

PyObject *copy(long target, long source, size_t size, int kind) {
  if (kind == TO_HOST) {
    copies_to_host++;
    own_copies_to_host++;
    memset((void *)target, 0, size);
  } else if (kind == TO_DEVICE) {
    copies_to_device++;
  } else {
    launches++;
  }
  Py_RETURN_NONE;
}
