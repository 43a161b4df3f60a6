// What the compiler reads. None of this runs NVRTC.

#include <algorithm>

#include "compiler/archive.hpp"
#include "compiler/binaries.hpp"
#include "compiler/c_linkage.hpp"
#include "compiler/declarations.hpp"
#include "compiler/host_code.hpp"
#include "compiler/inlining.hpp"
#include "compiler/link_options.hpp"
#include "compiler/log.hpp"
#include "compiler/probe.hpp"
#include "compiler/source_text.hpp"
#include "compiler/stand_ins.hpp"
#include "compiler/tokens.hpp"
#include "ptx/fatbin.hpp"
#include "runtime/image.hpp"
#include "support/encoding.hpp"
#include "targets.hpp"

namespace cukiln::fuzz {
namespace {

using namespace compiler;

/// Any file that the text names is then in the folder that the fuzzer runs in.
std::string without_slashes(std::string_view text) {
  return replace_all(replace_all(text, "/", "_"), "\\", "_");
}

/// Whatever is read is written back as the same bytes.
template <class T>
void read_back(std::string_view bytes) {
  const std::optional<T> value = Reader(bytes).read<T>();
  if (!value) return;
  Writer writer;
  writer.write(*value);
  require(writer.bytes == bytes);
}

}  // namespace

void text(std::string_view bytes) {
  require(!contains(decode_text(bytes), "\r"));
  const std::string valid = to_valid_utf8(bytes);
  require(valid_utf8_length(valid) == valid.size());
  require((valid == bytes) == (valid_utf8_length(bytes) == bytes.size()));
  require(printable_name(bytes).find_first_of(std::string_view("\"\\\n\0", 4)) ==
          std::string::npos);
  const std::string source = normalize_source(bytes, "a.cu");
  require(valid_utf8_length(source) == source.size());
}

void source(std::string_view bytes) {
  for (const Token& token : tokenize(bytes)) require(!token.text.empty());
  scan_kernels(bytes);
  foreseen_headers(bytes);
  forbid_main(std::string(bytes));

  const std::vector<std::string> files = pieces_of(without_slashes(bytes));
  std::map<std::string, std::string> headers;
  for (std::size_t i = 1; i < files.size(); ++i) headers[std::to_string(i) + ".h"] = files[i];
  const Sources sources = gather_sources(files[0], "a.cu", {"", headers, {}, {}});
  fails_anyway(in_extern_c(sources), "");
  inline_headers(sources, {});
}

void log(std::string_view bytes) {
  blamed_expressions(bytes);
  blames_source(bytes);
  expression_errors(bytes);
  explain_removed_feature(bytes);
  explain_host_code(bytes);
  users_part(bytes);
}

void options(std::string_view bytes) {
  const Options parsed = parse_options(pieces_of(replace_all(bytes, "/", "_")));
  inline_headers({}, parsed);
  const compiler::Target target{.capability = 90};
  attempt([&] { nvvm_options(parsed, target); });
  attempt([&] { jit_link_options(parsed, target, {13, 0}); });
  require_link_options(parsed);
}

void symbols(std::string_view bytes) {
  signature_from_symbol(bytes).text();
  read_kernel_probe(bytes);
  read_variable_probe(bytes);
  variable_symbol(bytes);
}

void cache(std::string_view bytes) {
  read_back<Image>(bytes);
  read_back<Object>(bytes);
  read_back<std::optional<Variable>>(bytes);
}

void binaries(std::string_view bytes) {
  ptx::choose_from_fatbin(bytes, 80);
  attempt([&] { Elf(bytes, "input").definitions(); });
  attempt([&] { detail::validate_image(std::string(bytes), "input"); });
  in_words(identify("input", std::string(bytes)).format);
}

}  // namespace cukiln::fuzz
