#pragma once

#include <string>
#include <string_view>

namespace cukiln::compiler {

/// Source as people save it, as UTF-8 with the same lines and the same meaning. Throws
/// CompileError, naming `file`, if it is not text.
std::string normalize_source(std::string_view bytes, std::string_view file);

/// Throws CompileError, naming `file`, if the brackets of a text nest beyond the limit.
void require_shallow(std::string_view text, std::string_view file);

/// A file's name in a form that is safe in messages and between the quotes of a directive.
std::string printable_name(std::string_view name);

/// `text`, as the start of the file with this printable name.
std::string under_name(std::string_view name, std::string_view text);

}  // namespace cukiln::compiler
