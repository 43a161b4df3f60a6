#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// Reads NVRTC's log.
namespace cukiln::compiler {

/// Whether the log shows any of what we added to the source.
bool mentions_probe(std::string_view log);

/// The name expressions in which it reports errors.
std::set<std::string> blamed_expressions(std::string_view log);

/// Whether it reports an error other than in a name expression.
bool blames_source(std::string_view log);

/// The names that it reports as undeclared, or as lacking the right overload.
std::vector<std::string> missing_names(std::string_view log);

/// Its errors in name expressions, without the position that NVRTC makes up for them.
std::string expression_errors(std::string_view log);

/// What to use instead, if it shows something that CUDA no longer has.
std::optional<std::string> explain_removed_feature(std::string_view log);

/// The diagnostics that concern the user's own text.
std::string users_part(std::string_view log);

}  // namespace cukiln::compiler
