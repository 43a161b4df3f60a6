#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "compiler/compiler.hpp"
#include "compiler/options.hpp"
#include "compiler/sources.hpp"

namespace cukiln::compiler {

/// One source with its options and headers. Its answers come from the cache, or else from NVRTC.
/// An image of it may be relocatable, and so have yet to be linked.
class Unit {
 public:
  /// `folder` is empty if the source is not a file.
  Unit(std::string_view source, const std::filesystem::path& folder, CompileOptions given);
  Unit(Options options, Sources sources)
      : options_(std::move(options)), sources_(std::move(sources)) {}

  const std::string& name() const { return sources_.main.name; }
  const Options& options() const { return options_; }
  const Sources& sources() const { return sources_; }
  std::string whole_text() const;

  Image compile(const Target& target) const;
  Image instantiate(const Target& target, std::string_view expression) const;
  std::optional<Variable> describe_variable(const Target& target, std::string_view name) const;

  /// All that the answer to a question depends on, unless the source has a computed include.
  std::string key_for(const Target& target, std::string_view question) const;

 private:
  template <class Work>
  auto answer(const Target& asked, std::string_view question, Work work) const;

  Options options_;
  Sources sources_;
};

}  // namespace cukiln::compiler
