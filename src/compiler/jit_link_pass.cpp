#include "compiler/jit_link_pass.hpp"

#include <deque>

#include "compiler/exit_gate.hpp"
#include "compiler/library_calls.hpp"
#include "cukiln/error.hpp"
#include "ptx/version.hpp"
#include "support/encoding.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::compiler {
namespace {

using toolkit::JitLink;

JitLink::Input input_type(Format format) {
  switch (format) {
    case Format::cubin: return JitLink::Input::cubin;
    case Format::fatbin: return JitLink::Input::fatbin;
    case Format::lto_ir: return JitLink::Input::lto_ir;
    case Format::host_object: return JitLink::Input::object;
    case Format::archive: return JitLink::Input::library;
    default: return JitLink::Input::ptx;
  }
}

/// CUDA 13.N has PTX 9.N, and 12.N has 8.N, but 12.6 did not raise it.
toolkit::Version newest_ptx(toolkit::Version cuda) {
  return {cuda.major - 4, cuda.minor - (cuda.major == 12 && cuda.minor >= 6 ? 1 : 0)};
}

std::string_view between(std::string_view line, std::string_view before, std::size_t end) {
  const std::size_t start = line.find(before);
  if (start == std::string_view::npos || end < start + before.size()) return "";
  return line.substr(0, end).substr(start + before.size());
}

std::vector<ptx::Undefined> undefined_in(std::string_view log) {
  std::vector<ptx::Undefined> found;
  for (const std::string_view line : split(log, '\n')) {
    const auto note = [&](std::string_view symbol, std::string_view input) {
      if (!symbol.empty()) found.push_back({std::string(symbol), std::string(input)});
    };
    note(between(line, "Undefined reference to '", line.find("' in '")),
         between(line, "' in '", line.rfind('\'')));
    note(between(line, "Unresolved extern function '", line.rfind('\'')), "the LTO-IR");
  }
  return found;
}

/// Without the lines in which nvJitLink only reports on itself.
std::string users_part(std::string_view log) {
  std::vector<std::string_view> lines = split(log, '\n');
  std::erase_if(lines, [](std::string_view line) {
    return line.empty() || line.starts_with("INFO: ") || line.ends_with(": complete") ||
           contains(line, ": JIT the PTX");
  });
  return to_valid_utf8(join(lines, "\n"));
}

class Session {
 public:
  Session(const JitLink& api, const std::vector<std::string>& options) : api_(api) {
    const std::vector<const char*> pointers = c_strings(options);
    if (api_.create(&handle_, pointers.size(), pointers.data()) == JitLink::Result::success) return;
    const std::string log = handle_ != nullptr ? errors() : "";
    api_.destroy(&handle_);
    fail<CompileError>(
        "nvJitLink {} does not take the options {}. A newer GPU needs a newer "
        "toolkit.\n{}",
        api_.version.text(), join(options, " "), log);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { api_.destroy(&handle_); }

  void add(const Object& object) {
    std::string_view bytes = object.bytes;
    if (object.format == Format::ptx) {
      // libNVVM gives a later version wherever PyTorch has pinned nvJitLink.
      const toolkit::Version newest = newest_ptx(api_.version);
      const std::string& text =
          texts_.emplace_back(ptx::with_version_at_most(object.bytes, newest.major, newest.minor));
      bytes = {text.c_str(), text.size() + 1};
    }
    hold_exit_for_compiles(Tool::jit_link);
    if (api_.add_data(handle_, input_type(object.format), bytes.data(), bytes.size(),
                      object.name.c_str()) == JitLink::Result::success)
      return;
    const std::string log = errors();
    fail<CompileError>("{} cannot be linked as {}:\n{}{}", object.name, in_words(object.format),
                       log, advice(object, log));
  }

  bool complete() {
    hold_exit_for_compiles(Tool::jit_link);
    return api_.complete(handle_) == JitLink::Result::success;
  }

  std::string cubin() const {
    return fetch_bytes(handle_, api_.get_linked_cubin_size, api_.get_linked_cubin);
  }
  std::string errors() const {
    return users_part(fetch_text(handle_, api_.get_error_log_size, api_.get_error_log));
  }
  std::string remarks() const {
    return users_part(fetch_text(handle_, api_.get_info_log_size, api_.get_info_log));
  }

 private:
  std::string advice(const Object& object, std::string_view log) const {
    if (object.format == Format::ptx) return "";
    if (contains(log, "(-lto)") || contains(log, "without LTO"))
      return "\nLink with the option -dlto.";
    return format(
        "\nMachine code must be built with -rdc=true, for this GPU's architecture, and by CUDA "
        "{} or older, which is the version of nvJitLink.",
        api_.version.text());
  }

  const JitLink& api_;
  JitLink::Handle* handle_ = nullptr;
  std::deque<std::string> texts_;
};

/// The output's log holds the errors if it has no code.
LinkOutput attempt(const JitLink& api, std::span<const Object> objects,
                   const std::vector<std::string>& options) {
  const CompileInFlight in_flight;
  Session session(api, options);
  for (const Object& object : objects) session.add(object);
  const bool is_complete = session.complete();
  const std::string errors = session.errors();
  // It goes on after a clash, which CUDA 12 cannot find beforehand in a closed format.
  const bool has_clash = api.version.major < 13 && contains(errors, "Multiple definition");
  if (is_complete && !has_clash) return {session.cubin(), session.remarks(), {}};
  return {"", errors, undefined_in(errors)};
}

}  // namespace

bool knows_capability(const JitLink& api, int capability) {
  const CompileInFlight in_flight;
  const std::string option = format("-arch=sm_{}", capability);
  const char* const options = option.c_str();
  JitLink::Handle* handle = nullptr;
  const bool knows = api.create(&handle, 1, &options) == JitLink::Result::success;
  api.destroy(&handle);
  return knows;
}

LinkOutput run_jit_link(const JitLink& api, std::span<const Object> objects,
                        std::vector<std::string> options, bool optimizes) {
  if (optimizes) options.emplace_back("-lto");
  LinkOutput output = attempt(api, objects, options);
  if (optimizes && contains(output.log, "NO_MODULE_IN_PROGRAM")) {
    options.pop_back();
    output = attempt(api, objects, options);
  }
  if (output.code.empty() && output.undefined.empty()) {
    fail<CompileError>("The inputs do not link:\n{}", output.log);
  }
  return output;
}

}  // namespace cukiln::compiler
