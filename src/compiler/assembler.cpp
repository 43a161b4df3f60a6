#include "compiler/assembler.hpp"

#include <algorithm>
#include <charconv>

#include "compiler/build.hpp"
#include "compiler/log.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

/// The size of all the arrays in a state space, which are declared as `.shared ... .b8 name[64]`.
std::uint64_t array_bytes(std::string_view ptx, std::string_view space) {
  std::uint64_t total = 0;
  for (const std::string_view line : split(ptx, '\n')) {
    if (!contains(line, space) || !contains(line, "[")) continue;
    std::uint64_t bytes = 0;
    std::from_chars(line.data() + line.find('[') + 1, line.data() + line.size(), bytes);
    total += bytes;
  }
  return total;
}

bool may_have_a_say(std::string_view ptx, const Options& options) {
  constexpr std::uint64_t kib = 1024;  // One is left for scalars and padding.
  const auto is_its_option = [](std::string_view option) {
    return option.starts_with("--ptxas-options=");
  };
  return std::ranges::any_of(options.for_nvrtc, is_its_option) ||
         array_bytes(ptx, ".shared .align") > 47 * kib ||
         array_bytes(ptx, ".const .align") > 63 * kib;
}

}  // namespace

void consult_assembler(Image& image, const Sources& sources, const Options& options,
                       Target target) {
  if (!target.ptx_only || image.is_relocatable || !may_have_a_say(image.code, options)) return;
  target.ptx_only = target.debug = false;
  image.log = users_part(Build(sources, options, target).run({}).log);
}

}  // namespace cukiln::compiler
