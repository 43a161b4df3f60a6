#pragma once

// Launchers are raw types, so that a call reaches them with no tuple of arguments.

#include <Python.h>
#include <structmember.h>

#include <cstddef>
#include <vector>

#include "python.hpp"

namespace cukiln::python {

template <class Target>
PyType_Slot type_slot(int id, Target* target) {
  return {id, reinterpret_cast<void*>(target)};
}

/// Adds a type whose instances are `Object`s, made only by C++ and called through their member
/// `call`. With a Py_tp_traverse they are collected. `name`, as in "cukiln.Launcher", must last.
template <class Object>
PyTypeObject* bind_callable_type(nb::module_& module, const char* name, const char* doc,
                                 std::vector<PyType_Slot> slots) {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Object, call), READONLY, nullptr}, {}};
  unsigned flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL |
                   Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE;
  for (const PyType_Slot& slot : slots) {
    if (slot.slot == Py_tp_traverse) flags |= Py_TPFLAGS_HAVE_GC;
  }
  slots.insert(slots.end(), {type_slot(Py_tp_call, PyVectorcall_Call),
                             type_slot(Py_tp_members, members),
                             type_slot(Py_tp_doc, const_cast<char*>(doc)),
                             {}});
  PyType_Spec spec{name, sizeof(Object), 0, flags, slots.data()};
  PyObject* type = PyType_FromSpec(&spec);
  if (type == nullptr) throw nb::python_error();
  const nb::handle made(type);
  nb::setattr(module, nb::getattr(made, "__name__"), made);
  return reinterpret_cast<PyTypeObject*>(type);
}

}  // namespace cukiln::python
