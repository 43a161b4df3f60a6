#include <algorithm>
#include <bit>
#include <charconv>

#include "cukiln/error.hpp"
#include "ops/dtypes.hpp"
#include "ops/form.hpp"
#include "ops/limits.hpp"
#include "ops/op_state.hpp"
#include "support/encoding.hpp"
#include "support/format.hpp"
#include "support/sha256.hpp"
#include "support/strings.hpp"

namespace cukiln::operators {
namespace {

/// More than the lines, apart from PTX, of any operator within the limits.
constexpr std::size_t most_fields = 1 << 18;

/// Takes the text before the first `separator` off `text`.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::optional<std::uint32_t> to_count(std::string_view text) {
  std::uint32_t count = 0;
  const auto read = std::from_chars(text.begin(), text.end(), count);
  return read.ec == std::errc() && read.ptr == text.end() ? std::optional(count) : std::nullopt;
}

/// The lines between the version and the digest, once both have been checked.
std::string_view verified_body(std::string_view text) {
  if (text.empty()) throw ArgumentError("The serialised operator is empty.");
  if (!text.starts_with(form_magic)) {
    fail<ArgumentError>("This is not a serialised operator: it starts with {:?}, and not {:?}.",
                        text.substr(0, 24), trim(form_magic));
  }
  std::string_view body = text.substr(form_magic.size());
  const auto version = to_count(take_until(body, '\n'));
  if (version > form_version) {
    fail<ArgumentError>(
        "The serialised operator has version {} of the format, and this cukiln reads up to {}. "
        "Upgrade cukiln.",
        *version, form_version);
  }
  const std::string_view signed_part = text.substr(0, text.rfind('\n') + 1);
  const std::string_view last = text.substr(signed_part.size());
  if (version != form_version || last != format("{}{}", digest_field, sha256(signed_part))) {
    fail<ArgumentError>(
        "The serialised operator is damaged: {}. Export it again.",
        last.starts_with(digest_field) ? "it does not match its digest" : "it is cut short");
  }
  return body.substr(0, body.size() - last.size());
}

struct Section {
  OpDefinition definition;
  Broadcasts broadcasts = Broadcasts::no;
  std::vector<Code> codes = {};
};

class Reader {
 public:
  explicit Reader(std::string_view body) : rest_(body) {}

  /// The operator, and then each one's backward operator.
  std::vector<Section> read() {
    for (std::size_t fields = 0; !rest_.empty(); ++fields) {
      if (fields == most_fields) throw ArgumentError("it has too many fields");
      line_ = take_until(rest_, '\n');
      field_ = take_until(line_, ' ');
      read_field();
      if (!line_.empty()) fail<ArgumentError>("the field {} ends with {:.40?}", field_, line_);
    }
    if (sections_.empty()) throw ArgumentError("the field operator is missing");
    return std::move(sections_);
  }

 private:
  void read_field() {
    if (field_ == "operator") {
      sections_.push_back(
          {{.name = word(), .source = "", .inputs = {}, .outputs = {}, .dtypes = {}}});
    } else if (sections_.empty()) {
      throw ArgumentError("the field operator must come first");
    } else if (field_ == "kernel") {
      Code& code = sections_.back().codes.emplace_back();
      code.variable = require_dtype(word());
      code.capability = static_cast<int>(count(999));
      code.symbol = word();
    } else if (is_one_of(field_, "pointer number walk ptx")) {
      if (sections_.back().codes.empty()) fail<ArgumentError>("{} precedes its kernel", field_);
      read_code_field(sections_.back().codes.back());
    } else {
      read_rule_field(sections_.back());
    }
  }

  void read_rule_field(Section& section) {
    OpDefinition& definition = section.definition;
    const auto add_named = [&](NamedRules& rules) {
      std::string name = word();
      rules.emplace_back(std::move(name), rule());
    };
    if (field_ == "elementwise") {
      section.broadcasts = Broadcasts::yes;
    } else if (field_ == "dtype") {
      definition.dtypes.push_back(require_dtype(word()));
    } else if (field_ == "attribute") {
      definition.attributes.push_back(attribute());
    } else if (field_ == "input") {
      add_named(definition.inputs);
    } else if (field_ == "output") {
      add_named(definition.outputs);
    } else if (field_ == "scalar") {
      add_named(definition.scalars);
    } else if (field_ == "zeroed") {
      definition.zeroed.push_back(word());
    } else if (field_ == "threads") {
      definition.threads.push_back(rule());
    } else if (field_ == "grid") {
      definition.grid.push_back(rule());
    } else if (field_ == "block") {
      definition.block.push_back(rule());
    } else if (field_ == "shared_bytes") {
      definition.shared_bytes = rule();
    } else {
      fail<ArgumentError>("the field {:.40?} is unknown", field_);
    }
  }

  void read_code_field(Code& code) {
    if (field_ == "pointer") {
      code.parameters.push_back({Parameter::Kind::pointer, word(), count(4096)});
      if (!std::has_single_bit(code.parameters.back().alignment))
        throw ArgumentError("a pointer's alignment is not a power of two");
    } else if (field_ == "number") {
      code.parameters.push_back(
          {.kind = Parameter::Kind::number, .name = word(), .dtype = require_dtype(word())});
    } else if (field_ == "walk") {
      code.parameters.push_back({Parameter::Kind::walk, ""});
      code.threads = count(1024);
    } else {
      code.image = ptx(count(most::form_bytes));
    }
  }

  Attribute attribute() {
    Attribute attribute{word()};
    const std::string spelling = word();
    const auto type = find_attribute_type(spelling);
    if (!type) fail<ArgumentError>("{:.40?} is not bool, int or float", spelling);
    attribute.type = *type;
    if (!line_.empty()) attribute.default_value = parse_value("a default", attribute.name, word());
    return attribute;
  }

  std::string ptx(std::uint32_t lines) {
    const std::string_view start = rest_;
    for (; lines != 0; --lines) {
      if (rest_.empty()) throw ArgumentError("the PTX is shorter than it says");
      take_until(rest_, '\n');
    }
    return std::string(start.substr(0, start.size() - rest_.size()));
  }

  std::string word() {
    const std::string_view word = take_until(line_, ' ');
    if (word.empty()) fail<ArgumentError>("the field {} lacks a part", field_);
    return std::string(word);
  }

  std::string rule() { return std::string(std::exchange(line_, {})); }

  std::uint32_t count(std::size_t most) {
    const std::string text = word();
    const auto count = to_count(text);
    if (count && *count >= 1 && *count <= most) return *count;
    fail<ArgumentError>("the field {} has {:.40?} for a number from 1 to {}", field_, text, most);
  }

  std::string_view rest_, field_, line_;
  std::vector<Section> sections_;
};

Op assemble(std::string_view body) {
  // Machine code, which would pass for an image, is not ASCII.
  if (!std::ranges::all_of(body,
                           [](char c) { return (c >= ' ' && c <= '~') || c == '\n' || c == '\t'; }))
    throw ArgumentError("it is not ASCII text");
  std::vector<Section> sections = Reader(body).read();
  for (;;) {
    Section& last = sections.back();
    if (std::ranges::any_of(last.codes, [](const Code& code) { return code.image.empty(); }))
      throw ArgumentError("a kernel's field ptx is missing");
    Op op(std::make_shared<OpState>(last.definition, last.broadcasts, std::move(last.codes)));
    sections.pop_back();
    if (sections.empty()) return op;
    sections.back().definition.backward = std::move(op);
  }
}

}  // namespace

Op read_form(std::string_view text) {
  if (text.size() > most::form_bytes) {
    fail<ArgumentError>("The serialised operator has {} bytes, and may have {}.", text.size(),
                        most::form_bytes);
  }
  // An engine may count a string's terminator, and a file may have been saved on Windows.
  std::string plain = decode_text(text);
  plain.erase(plain.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  const std::string_view body = verified_body(plain);
  try {
    return assemble(body);
  } catch (const ArgumentError& error) {
    const std::string_view cause = error.what();
    fail<ArgumentError>("The serialised operator is malformed: {}{}", cause,
                        cause.ends_with('.') ? "" : ".");
  }
}

}  // namespace cukiln::operators
