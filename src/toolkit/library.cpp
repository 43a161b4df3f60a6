#include "toolkit/library.hpp"

#include "cukiln/error.hpp"
#include "support/encoding.hpp"
#include "support/format.hpp"

namespace cukiln::toolkit {

Library::Library(const char* name, std::filesystem::path file)
    : name_(name), file_(std::move(file)), library_(open()) {}

SharedLibrary Library::open() const {
  std::string why_not;
  const auto library = SharedLibrary::open(file_, why_not);
  if (!library) refuse(why_not);
  return *library;
}

void Library::refuse(std::string_view reason) const {
  fail<SetupError>(
      "{} at {:?} is unusable: {}. Reinstall it, or set CUKILN_CUDA_ROOT to another toolkit.",
      name_, file_.string(), to_valid_utf8(reason));
}

void refuse_missing_part(std::string_view part, std::string_view package) {
  fail<SetupError>(
      "Linking this needs {}, which was not found. Install it with `pip install '{}==13.*'`, or "
      "set CUKILN_CUDA_ROOT to the root of a toolkit that has it.",
      part, package);
}

}  // namespace cukiln::toolkit
