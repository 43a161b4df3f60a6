#include "compiler/host_code.hpp"

#include <algorithm>
#include <vector>

#include "compiler/log.hpp"
#include "compiler/tokens.hpp"
#include "ptx/linker.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

constexpr std::string_view main_guard = R"(static_assert(false, "main() is host code"); )";

constexpr std::string_view host_headers =
    "iostream fstream sstream iomanip ostream istream vector string map set list deque queue stack "
    "unordered_map unordered_set memory chrono thread mutex future random stdexcept exception "
    "filesystem regex unistd.h pthread.h windows.h sys/time.h omp.h mpi.h cublas_v2.h cufft.h "
    "cudnn.h thrust/device_vector.h thrust/host_vector.h";

constexpr std::string_view device_library_headers =
    "array atomic bit complex concepts functional iterator numbers numeric optional span tuple "
    "variant";

constexpr std::string_view host_functions =
    "exit fprintf fopen fclose fread fwrite fflush sprintf snprintf scanf puts rand srand time "
    "calloc realloc atoi atof stderr stdout cout std::cout std::cerr std::vector std::string";

std::vector<std::string> host_code_in(std::string_view log) {
  std::vector<std::string> found;
  const auto note = [&](std::string what) {
    if (std::ranges::count(found, what) == 0) found.push_back(std::move(what));
  };
  for (const std::string_view header : split(host_headers, ' ')) {
    if (contains(log, format("source file \"{}\"", header))) note(format("<{}>", header));
  }
  if (contains(log, "\"main() is host code\"")) note("main()");
  if (contains(log, "marked as a __host__ function")) note("a __host__ function");
  for (const std::string& name : missing_names(log)) {
    if (ptx::is_device_runtime(name) || is_one_of(name, host_functions)) note(name);
  }
  return found;
}

}  // namespace

std::string forbid_main(std::string source) {
  if (!contains(source, "main")) return source;
  const std::vector<Token> tokens = tokenize(source);
  Rewriter rewriter(source);
  int depth = 0;
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    if (tokens[i].in_directive) continue;
    depth += (tokens[i] == "{") - (tokens[i] == "}");
    const bool is_marked = i >= 2 && is_one_of(tokens[i - 2].text, "__global__ __device__");
    if (depth != 0 || is_marked || tokens[i] != "main" || tokens[i + 1] != "(") continue;
    if (!is_one_of(tokens[i - 1].text, "int void auto")) continue;
    rewriter.replace(tokens[i - 1], format("{}{}", main_guard, tokens[i - 1].text));
  }
  return rewriter.result();
}

std::string restore_main(std::string_view log) { return replace_all(log, main_guard, ""); }

bool asks_for_device_runtime(std::string_view log) {
  return contains(log, "kernel launch") || contains(log, "Unresolved extern function 'cuda") ||
         contains(log, "Unresolved extern function '__cuda") ||
         std::ranges::any_of(missing_names(log), ptx::is_device_runtime);
}

std::string explain_host_code(std::string_view log) {
  for (const std::string_view header : split(device_library_headers, ' ')) {
    if (contains(log, format("source file \"{}\"", header))) {
      return format(
          "\n\n<{0}> is the host's. For device code, include <cuda/std/{0}> and use its names in "
          "cuda::std.",
          header);
    }
  }
  const std::vector<std::string> found = host_code_in(log);
  if (found.empty()) return "";
  return format(
      "\n\nThis source has host code: {}. cukiln compiles only device code, and your program "
      "launches it. Remove the host code, or put it under #ifndef __CUDACC_RTC__.",
      join(found, ", "));
}

}  // namespace cukiln::compiler
