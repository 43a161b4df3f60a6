#include "tensorrt/release.hpp"

#include <cstdint>

#include "support/paths.hpp"
#include "support/shared_library.hpp"
#include "support/strings.hpp"

namespace cukiln::tensorrt {

bool is_another_release_loaded(int major) {
  return std::ranges::any_of(SharedLibrary::loaded_files(), [&](const std::filesystem::path& file) {
    if (!contains(text_of(file.filename()), "nvinfer")) return false;
    std::string why_not;
    const auto library = SharedLibrary::open(file, why_not);
    std::int32_t (*version)() = nullptr;
    return library && library->bind("getInferLibVersion", version) && version() / 10000 != major;
  });
}

}  // namespace cukiln::tensorrt
