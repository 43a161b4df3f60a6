#include "support/shared_library.hpp"

#include <dlfcn.h>

namespace cukiln {

std::optional<SharedLibrary> SharedLibrary::open(const std::filesystem::path& name,
                                                 std::string& why_not) {
  if (void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) return SharedLibrary(handle);
  why_not = dlerror();
  return std::nullopt;
}

std::filesystem::path SharedLibrary::own_folder() {
  Dl_info binary{};
  dladdr(reinterpret_cast<void*>(&own_folder), &binary);
  std::error_code ignored;
  return std::filesystem::absolute(binary.dli_fname, ignored).parent_path();
}

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace cukiln
