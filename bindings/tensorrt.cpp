#include "tensorrt.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "tensorrt/context.hpp"
#include "tensorrt/layer.hpp"

namespace cukiln::python {
namespace {

using namespace tensorrt;

/// A name, data or None, a type and a length.
using GivenField = std::tuple<std::optional<std::string>, std::optional<nb::bytes>, int, int>;
using GivenTensors = std::vector<std::pair<DataType, std::vector<std::int64_t>>>;
using Addresses = std::vector<std::uint64_t>;

Layer make_layer(std::size_t creator, const std::vector<GivenField>& given) {
  if (creator >= creators().size()) throw nb::index_error();
  std::vector<Field> fields;
  for (const auto& [name, data, number, length] : given) {
    const auto type = static_cast<FieldType>(number);
    const bool is_whole = data && data->size() >= byte_count(type, length);
    fields.push_back(
        {name ? name->c_str() : nullptr, is_whole ? data->data() : nullptr, type, length});
  }
  return without_gil([&] { return Layer(creators()[creator], fields); });
}

std::vector<Description> describe(const GivenTensors& given) {
  std::vector<Description> tensors;
  tensors.reserve(given.size());
  for (const auto& [type, shape] : given) tensors.push_back({type, {shape.begin(), shape.end()}});
  return tensors;
}

nb::list creator_list() {
  nb::list all;
  for (const Creator& creator : creators()) {
    nb::list fields;
    for (const Field& field : creator.fields) {
      fields.append(nb::make_tuple(field.name, static_cast<int>(field.type)));
    }
    all.append(nb::make_tuple(creator.name, fields));
  }
  return all;
}

nb::list stored_fields(const Layer& layer) {
  nb::list fields;
  for (const StoredField& field : layer.fields()) {
    fields.append(nb::make_tuple(field.name, nb::bytes(field.bytes.data(), field.bytes.size()),
                                 static_cast<int>(field.type), field.length));
  }
  return fields;
}

nb::tuple output_shapes(const Layer& layer, const std::vector<KnownExtents>& inputs) {
  const ShapeSteps shapes = layer.output_shapes(inputs);
  nb::list steps;
  for (const auto& [kind, a, b] : shapes.steps) {
    steps.append(nb::make_tuple(static_cast<int>(kind), a, b));
  }
  return nb::make_tuple(steps, shapes.outputs);
}

nb::object call_in_context(const Stream& stream, const nb::list& given, const nb::callable& work) {
  std::vector<Array> arrays;
  for (const nb::handle array : given) arrays.push_back(nb::cast<const PyArray&>(array).array);
  nb::object result;
  hand_over(stream, arrays, [&] { result = taking_gil(work); });
  return result;
}

/// The last to go frees the bias, which waits for the device.
struct PyLayer : Layer {
  explicit PyLayer(Layer layer) : Layer(std::move(layer)) {}
  PyLayer(PyLayer&&) = default;
  ~PyLayer() { drop_without_gil<Layer>(*this); }
};

}  // namespace

void bind_tensorrt(nb::module_& module) {
  nb::class_<PyLayer>(module, "_TensorRtLayer")
      .def("__init__",
           [](PyLayer* self, std::size_t creator, const std::vector<GivenField>& fields) {
             new (self) PyLayer(make_layer(creator, fields));
           })
      .def_static("creators", &creator_list)
      .def_static("namespaces",
                  [] {
                    return std::vector<std::string>(plugin_namespaces.begin(),
                                                    plugin_namespaces.end());
                  })
      .def_static("version", [] { return plugin_version; })
      .def_static(
          "byte_count",
          [](int type, int length) { return byte_count(static_cast<FieldType>(type), length); })
      .def_static("dtype_name", [](DataType type) { return to_dtype(type).name(); })
      .def_static("call_in_context", &call_in_context)
      .def_prop_ro("name", [](const PyLayer& self) { return self.creator().name; })
      .def_prop_ro("op_name", &Layer::op_name)
      .def_prop_ro("output_count", &Layer::output_count)
      .def("fields", [](const PyLayer& self) { return stored_fields(self); })
      .def("accepts", [](const PyLayer& self,
                         const std::vector<DataType>& types) { return self.accepts(types); })
      .def("output_types",
           [](const PyLayer& self, const std::vector<DataType>& inputs) {
             return self.output_types(inputs);
           })
      .def("output_shapes",
           [](const PyLayer& self, const std::vector<KnownExtents>& inputs) {
             return output_shapes(self, inputs);
           })
      .def("check",
           [](const PyLayer& self, const GivenTensors& inputs) { self.check(describe(inputs)); })
      .def(
          "prepare",
          [](const PyLayer& self, const GivenTensors& inputs) { self.prepare(describe(inputs)); },
          ReleasesGil())
      .def(
          "enqueue",
          [](const PyLayer& self, const GivenTensors& inputs, const GivenTensors& outputs,
             const Addresses& from, const Addresses& to, std::uintptr_t stream) {
            self.enqueue(describe(inputs), describe(outputs), from, to, stream);
          },
          ReleasesGil());
}

}  // namespace cukiln::python
