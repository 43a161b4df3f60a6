// The creators, and the two functions that TensorRT looks for in a plugin library.

#include "cukiln/error.hpp"
#include "plugin.hpp"
#include "report.hpp"

static_assert(NV_TENSORRT_MAJOR >= 10, "IPluginV3 needs TensorRT 10 or later");

namespace cukiln::tensorrt {
namespace {

using namespace nvinfer1;

class PluginCreator final : public IPluginCreatorV3One {
 public:
  PluginCreator(const Creator& creator, const char* plugin_namespace)
      : creator_(creator), namespace_(plugin_namespace) {
    for (const Field& field : creator.fields) {
      fields_.emplace_back(field.name, nullptr, static_cast<PluginFieldType>(field.type), 0);
    }
    collection_.nbFields = static_cast<std::int32_t>(fields_.size());
    collection_.fields = fields_.data();
  }

  IPluginV3* createPlugin(const char*, const PluginFieldCollection* given,
                          TensorRTPhase) noexcept override {
    return guarded<IPluginV3*>(
        nullptr, [&] { return make_plugin(Layer(creator_, fields_of(given)), namespace_); });
  }

  const PluginFieldCollection* getFieldNames() noexcept override { return &collection_; }
  const char* getPluginName() const noexcept override { return creator_.name; }
  const char* getPluginVersion() const noexcept override { return plugin_version; }
  const char* getPluginNamespace() const noexcept override { return namespace_; }

 private:
  std::vector<Field> fields_of(const PluginFieldCollection* given) const {
    if (given == nullptr || given->nbFields == 0) return {};
    if (given->nbFields < 0 || given->fields == nullptr) {
      throw ArgumentError(std::string(creator_.name) + ": the collection counts " +
                          std::to_string(given->nbFields) + " fields, but holds none");
    }
    std::vector<Field> fields;
    for (const PluginField& field : std::span(given->fields, given->nbFields)) {
      fields.push_back({field.name, field.data, static_cast<FieldType>(field.type), field.length});
    }
    return fields;
  }

  const Creator& creator_;
  const char* namespace_;
  std::vector<PluginField> fields_;
  PluginFieldCollection collection_{};
};

/// Never destroyed, since TensorRT's registry may use them until the process has gone.
const std::vector<IPluginCreatorInterface*>& plugin_creators() {
  static const auto* const all = [] {
    auto made = std::make_unique<std::vector<IPluginCreatorInterface*>>();
    for (const char* plugin_namespace : plugin_namespaces) {
      for (const Creator& creator : creators()) {
        made->push_back(new PluginCreator(creator, plugin_namespace));
      }
    }
    return made.release();
  }();
  return *all;
}

}  // namespace
}  // namespace cukiln::tensorrt

#ifdef _WIN32
#define CUKILN_ENTRY extern "C" __declspec(dllexport)
#else
#define CUKILN_ENTRY extern "C" [[gnu::visibility("default")]]
#endif

// NOLINTBEGIN(readability-identifier-naming)

CUKILN_ENTRY void setLoggerFinder(nvinfer1::ILoggerFinder* finder) {
  cukiln::tensorrt::report_through(finder);
}

CUKILN_ENTRY nvinfer1::IPluginCreatorInterface* const* getCreators(std::int32_t& count) {
  count = 0;
  return cukiln::tensorrt::guarded<nvinfer1::IPluginCreatorInterface* const*>(nullptr, [&] {
    const auto& all = cukiln::tensorrt::plugin_creators();
    count = static_cast<std::int32_t>(all.size());
    return all.data();
  });
}

// NOLINTEND(readability-identifier-naming)
