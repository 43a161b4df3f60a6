#include "compiler/c_linkage.hpp"

#include <algorithm>

#include "compiler/tokens.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

/// Sends each `#include` of a header that is not the user's through a new one, which goes back to
/// C++ around it. Doing so in place would move the lines.
void divert_includes(SourceFile& file, const Sources& sources, std::vector<SourceFile>& added) {
  const std::string_view text = file.text;
  if (!contains(text, "include")) return;
  const std::vector<Token> tokens = tokenize(text);
  Rewriter rewriter(text);
  const char* counted = text.data();
  std::ptrdiff_t line = 1;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i].kind != Token::Kind::header_name || tokens[i - 1] != "include") continue;
    const std::string_view spelling = tokens[i].text;
    const std::string_view header = spelling.substr(1, spelling.size() - 2);
    if (std::ranges::count(sources.headers, header, &SourceFile::name) != 0) continue;
    line += std::count(counted, spelling.begin(), '\n');
    counted = spelling.begin();
    const std::string name = format("cukiln-c++-{}", added.size());
    added.push_back({name, file.display_name,
                     format("extern \"C++\" {{\n#line {}\n#include {}\n}}", line, spelling)});
    rewriter.replace(tokens[i], format("<{}>", name));
  }
  file.text = rewriter.result();
}

/// Whether the text closes the block and later opens another.
bool steps_outside(std::string_view text) {
  int depth = 0;
  int least = 0;
  for (const Token& token : tokenize(text)) {
    if (!token.in_directive) depth += (token == "{") - (token == "}");
    least = std::min(least, depth);
  }
  return least < 0 && depth == 0;
}

}  // namespace

Sources in_extern_c(Sources sources) {
  std::vector<SourceFile> added;
  divert_includes(sources.main, sources, added);
  for (SourceFile& header : sources.headers) divert_includes(header, sources, added);
  std::ranges::move(added, std::back_inserter(sources.headers));

  constexpr const char* opening = "cukiln-extern-c";
  sources.headers.push_back({opening, opening, "extern \"C\" {"});
  sources.pre_includes.emplace_back(opening);
  sources.main.text += "\n\n}";  // The blank line ends a last line that ends in a backslash.
  return sources;
}

bool fails_anyway(const Sources& sources, std::string_view error) {
  return contains(error, "ptxas error") || steps_outside(sources.main.text);
}

}  // namespace cukiln::compiler
