#include "ops/rule.hpp"

#include <algorithm>
#include <charconv>

#include "cukiln/error.hpp"
#include "ops/dtypes.hpp"
#include "ops/limits.hpp"
#include "support/characters.hpp"
#include "support/format.hpp"
#include "support/strings.hpp"

namespace cukiln::operators {
namespace {

using Kind = Rule::Kind;

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(trim(text)) {
    if (text_.size() > most::rule_bytes) {
      fail<ArgumentError>("a rule has {} bytes, and may have {}", text_.size(), most::rule_bytes);
    }
    // A rule takes one line of the serialised form.
    std::ranges::replace_if(text_, [](char c) { return contains("\t\r\n", {&c, 1}); }, ' ');
    rest_ = trim(text_);
  }

  Rule rule() {
    const std::string_view start = rest_;
    sum();
    return {std::string(trim(start.substr(0, start.size() - rest_.size()))),
            std::exchange(terms_, {})};
  }

  TensorRule tensor() {
    TensorRule tensor{std::string(rest_), {}, {}, {}};
    const std::string_view type = word();
    if (type.empty() || !take("[")) refuse("a dtype and then a shape, as in T[rows, columns]");
    if (type != "T") tensor.dtype = require_dtype(type);
    while (!take("]")) {
      if (!tensor.ellipsis && take("...")) {
        tensor.ellipsis = tensor.axes.size();
      } else {
        tensor.axes.push_back(rule());
      }
      if (!rest_.starts_with(']') && !take(",")) refuse("a comma or ]");
    }
    if (tensor.axes.size() > most::axes) {
      fail<ArgumentError>("a shape has {} axes, and may have {}", tensor.axes.size(), most::axes);
    }
    return tensor;
  }

  void finish() const {
    if (!rest_.empty()) refuse("the end");
  }

 private:
  void sum() {
    product();
    while (const auto kind = take_any({{"+", Kind::add}, {"-", Kind::subtract}})) {
      product();
      terms_.push_back({*kind});
    }
  }

  void product() {
    factor();
    while (const auto kind = take_any(
               {{"*", Kind::multiply}, {"//", Kind::floor_divide}, {"%", Kind::remainder}})) {
      factor();
      terms_.push_back({*kind});
    }
    if (rest_.starts_with('/')) refuse("// or ceil_div, since rules are of integers,");
  }

  void factor() {
    if (++depth_ > most::rule_nesting) {
      fail<ArgumentError>("a rule nests more than {} deep", most::rule_nesting);
    }
    if (take("-")) {
      terms_.push_back({Kind::number});
      factor();
      terms_.push_back({Kind::subtract});
    } else if (take("(")) {
      sum();
      expect(")");
    } else if (!rest_.empty() && is_digit(rest_.front())) {
      number();
    } else {
      name_or_call();
    }
    --depth_;
  }

  void number() {
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) refuse("a number of at most 63 bits");
    skip(end - rest_.data());
    terms_.push_back({Kind::number, value});
  }

  void name_or_call() {
    const std::string name(word());
    if (name.empty()) refuse("a name or a number");
    if (take("(")) return call(name);
    if (!take(".")) return terms_.push_back({Kind::name, 0, name});
    if (word() != "size") {
      fail<ArgumentError>(
          "in {:.200?}, only {}.size follows a dot. For an extent, name it in the input's shape",
          text_, name);
    }
    terms_.push_back({Kind::name, 0, name + ".size"});
  }

  void call(std::string_view name) {
    if (!is_one_of(name, "min max ceil_div")) {
      fail<ArgumentError>("{:.200?} calls {}, but the functions are min, max and ceil_div", text_,
                          name);
    }
    sum();
    expect(",");
    sum();
    expect(")");
    terms_.push_back({name == "min"   ? Kind::minimum
                      : name == "max" ? Kind::maximum
                                      : Kind::ceil_divide});
  }

  void skip(std::size_t count) { rest_ = trim(rest_.substr(count)); }

  std::string_view word() {
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, is_in_name));
    skip(word.size());
    return word;
  }

  bool take(std::string_view sign) {
    const bool is_there = rest_.starts_with(sign);
    if (is_there) skip(sign.size());
    return is_there;
  }

  std::optional<Kind> take_any(std::initializer_list<std::pair<std::string_view, Kind>> signs) {
    for (const auto& [sign, kind] : signs) {
      if (take(sign)) return kind;
    }
    return std::nullopt;
  }

  void expect(std::string_view sign) {
    if (!take(sign)) refuse(format("{:?}", sign));
  }

  [[noreturn]] void refuse(std::string_view expected) const {
    fail<ArgumentError>("{:.200?} needs {} {}", text_, expected,
                        rest_.empty() ? "at its end" : format("at {:.20?}", rest_));
  }

  std::string text_;
  std::string_view rest_;
  std::vector<Rule::Term> terms_;
  int depth_ = 0;
};

}  // namespace

Rule parse_rule(std::string_view text) {
  Parser parser(text);
  Rule rule = parser.rule();
  parser.finish();
  return rule;
}

TensorRule parse_tensor_rule(std::string_view text) {
  Parser parser(text);
  TensorRule tensor = parser.tensor();
  parser.finish();
  return tensor;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && text.size() <= most::name_bytes && !is_digit(text.front()) &&
         std::ranges::all_of(text, is_in_name);
}

}  // namespace cukiln::operators
