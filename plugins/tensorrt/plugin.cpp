#include "plugin.hpp"

#include <algorithm>

#include "cukiln/error.hpp"
#include "report.hpp"

namespace cukiln::tensorrt {
namespace {

using namespace nvinfer1;
using std::int32_t;
using TheirDataType = nvinfer1::DataType;

constexpr bool matches(ShapeSteps::Kind ours, DimensionOperation theirs) {
  return static_cast<int>(ours) == static_cast<int>(theirs);
}
static_assert(matches(ShapeSteps::Kind::sum, DimensionOperation::kSUM) &&
              matches(ShapeSteps::Kind::product, DimensionOperation::kPROD) &&
              matches(ShapeSteps::Kind::maximum, DimensionOperation::kMAX) &&
              matches(ShapeSteps::Kind::minimum, DimensionOperation::kMIN) &&
              matches(ShapeSteps::Kind::difference, DimensionOperation::kSUB) &&
              matches(ShapeSteps::Kind::floor_quotient, DimensionOperation::kFLOOR_DIV));

template <class Item, class Convert>
auto each(const Item* items, std::ptrdiff_t count, const Convert& convert) {
  std::vector<decltype(convert(*items))> converted;
  converted.reserve(std::max<std::ptrdiff_t>(count, 0));
  for (std::ptrdiff_t i = 0; i < count; ++i) converted.push_back(convert(items[i]));
  return converted;
}

DataType number_of(TheirDataType type) { return static_cast<DataType>(type); }

std::uint64_t address_of(const void* data) { return reinterpret_cast<std::uintptr_t>(data); }

Description describe(const PluginTensorDesc& tensor) {
  Description description{number_of(tensor.type), {}};
  for (int32_t i = 0; i < tensor.dims.nbDims; ++i) description.shape.push_back(tensor.dims.d[i]);
  return description;
}

KnownExtents known_extents(const DimsExprs& shape) {
  return each(shape.d, shape.nbDims, [](const IDimensionExpr* extent) {
    return extent->isConstant() ? std::optional(extent->getConstantValue()) : std::nullopt;
  });
}

template <class Body>
int32_t status_of(const Body& body) noexcept {
  return guarded(-1, [&] {
    body();
    return 0;
  });
}

class Plugin final : public IPluginV3,
                     public IPluginV3OneCore,
                     public IPluginV3OneBuild,
                     public IPluginV3OneRuntime {
 public:
  Plugin(const Layer& layer, const char* plugin_namespace)
      : layer_(layer), namespace_(plugin_namespace) {
    for (const StoredField& field : layer_.fields()) {
      fields_.emplace_back(field.name, field.bytes.data(), static_cast<PluginFieldType>(field.type),
                           field.length);
    }
    collection_.nbFields = static_cast<int32_t>(fields_.size());
    collection_.fields = fields_.data();
  }

  IPluginCapability* getCapabilityInterface(PluginCapabilityType type) noexcept override {
    switch (type) {
      case PluginCapabilityType::kCORE: return static_cast<IPluginV3OneCore*>(this);
      case PluginCapabilityType::kBUILD: return static_cast<IPluginV3OneBuild*>(this);
      case PluginCapabilityType::kRUNTIME: return static_cast<IPluginV3OneRuntime*>(this);
    }
    return nullptr;
  }

  IPluginV3* clone() noexcept override {
    return guarded<IPluginV3*>(nullptr, [&] { return make_plugin(layer_, namespace_); });
  }

  const char* getPluginName() const noexcept override { return layer_.creator().name; }
  const char* getPluginVersion() const noexcept override { return plugin_version; }
  const char* getPluginNamespace() const noexcept override { return namespace_; }
  const char* getMetadataString() noexcept override { return layer_.op_name().c_str(); }

  int32_t getNbOutputs() const noexcept override {
    return static_cast<int32_t>(layer_.output_count());
  }

  int32_t getOutputDataTypes(TheirDataType* outputs, int32_t output_count,
                             const TheirDataType* inputs,
                             int32_t input_count) const noexcept override {
    return status_of([&] {
      require_outputs(output_count);
      for (const DataType type : layer_.output_types(each(inputs, input_count, number_of))) {
        *outputs++ = static_cast<TheirDataType>(type);
      }
    });
  }

  int32_t getOutputShapes(const DimsExprs* inputs, int32_t input_count, const DimsExprs*, int32_t,
                          DimsExprs* outputs, int32_t output_count,
                          IExprBuilder& builder) noexcept override {
    return status_of([&] {
      require_outputs(output_count);
      const ShapeSteps shapes = layer_.output_shapes(each(inputs, input_count, known_extents));
      std::vector<const IDimensionExpr*> made;
      for (const auto& [kind, a, b] : shapes.steps) {
        if (kind == ShapeSteps::Kind::constant) {
          made.push_back(builder.constant(a));
        } else if (kind == ShapeSteps::Kind::extent) {
          made.push_back(inputs[a].d[b]);
        } else {
          made.push_back(
              builder.operation(static_cast<DimensionOperation>(kind), *made[a], *made[b]));
        }
        if (made.back() == nullptr) throw Error("TensorRT refused the rule for an output's extent");
      }
      for (const auto& axes : shapes.outputs) {
        outputs->nbDims = static_cast<int32_t>(axes.size());
        std::ranges::transform(axes, outputs->d, [&](std::int64_t step) { return made[step]; });
        ++outputs;
      }
    });
  }

  bool supportsFormatCombination(int32_t position, const DynamicPluginTensorDesc* tensors, int32_t,
                                 int32_t) noexcept override {
    return guarded(false, [&] {
      const auto type_of = [](const auto& tensor) { return number_of(tensor.desc.type); };
      return tensors[position].desc.format == TensorFormat::kLINEAR &&
             layer_.accepts(each(tensors, position + 1, type_of));
    });
  }

  int32_t configurePlugin(const DynamicPluginTensorDesc* inputs, int32_t input_count,
                          const DynamicPluginTensorDesc*, int32_t) noexcept override {
    return status_of([&] {
      layer_.check(each(inputs, input_count, [](const auto& in) { return describe(in.desc); }));
    });
  }

  int32_t onShapeChange(const PluginTensorDesc* inputs, int32_t input_count,
                        const PluginTensorDesc*, int32_t) noexcept override {
    return status_of([&] { layer_.prepare(each(inputs, input_count, describe)); });
  }

  int32_t enqueue(const PluginTensorDesc* inputs, const PluginTensorDesc* outputs,
                  const void* const* input_data, void* const* output_data, void*,
                  cudaStream_t stream) noexcept override {
    return status_of([&] {
      const auto input_count = static_cast<std::ptrdiff_t>(layer_.input_count());
      layer_.enqueue(each(inputs, input_count, describe), each(outputs, getNbOutputs(), describe),
                     each(input_data, input_count, address_of),
                     each(output_data, getNbOutputs(), address_of), address_of(stream));
    });
  }

  IPluginV3* attachToContext(IPluginResourceContext*) noexcept override { return clone(); }

  const PluginFieldCollection* getFieldsToSerialize() noexcept override { return &collection_; }

 private:
  void require_outputs(int32_t count) const {
    if (count == getNbOutputs()) return;
    throw ArgumentError(std::string(getPluginName()) + ": its number of outputs is " +
                        std::to_string(getNbOutputs()) + ", not " + std::to_string(count));
  }

  Layer layer_;
  const char* namespace_;
  std::vector<PluginField> fields_;
  PluginFieldCollection collection_{};
};

}  // namespace

IPluginV3* make_plugin(const Layer& layer, const char* plugin_namespace) {
  return new Plugin(layer, plugin_namespace);
}

}  // namespace cukiln::tensorrt
