#include "ops/schema.hpp"

#include <algorithm>

#include "cukiln/error.hpp"
#include "ops/attributes.hpp"
#include "ops/dtypes.hpp"
#include "ops/limits.hpp"
#include "support/format.hpp"

namespace cukiln::operators {
namespace {

using Kind = Schema::Meaning::Kind;
using Term = Rule::Term;

constexpr std::string_view size_suffix = ".size";
constexpr std::string_view gradient_prefix = "grad_";

void require_identifier(std::string_view name) {
  if (is_identifier(name)) return;
  fail<ArgumentError>("{:.80?} is not a name: use ASCII letters, digits and _, with no digit first",
                      name);
}

void require_count(std::string_view what, std::size_t count, std::size_t least, std::size_t most) {
  if (count < least || count > most) {
    fail<ArgumentError>("it has {} {}, and may have from {} to {}", count, what, least, most);
  }
}

/// Fills in a Schema. Its errors leave the operator's name to the caller.
class Resolver {
 public:
  explicit Resolver(Schema& schema) : schema_(schema) {}

  void read(const OpDefinition& definition) {
    read_attributes(definition.attributes);
    read_ports("inputs", definition.inputs, Kind::input, schema_.input_names, schema_.inputs);
    read_ports("outputs", definition.outputs, Kind::output, schema_.output_names, schema_.outputs);
    read_dtypes(definition.dtypes);
    find_extents();

    require_count("scalars", definition.scalars.size(), 0, most::items);
    NamedRules late;
    for (const auto& [name, text] : definition.scalars) {
      Rule rule = parse_rule(text);
      if (is_known(rule.terms)) {
        schema_.early_scalars.push_back(define_scalar(name, std::move(rule)));
      } else {
        late.emplace_back(name, text);
      }
    }
    resolve_shapes();
    outputs_are_known_ = true;
    for (const auto& [name, text] : late)
      schema_.late_scalars.push_back(define_scalar(name, parse_rule(text)));

    read_launch(definition);
    for (const std::string& name : definition.zeroed) {
      const auto* meaning = find(name);
      if (meaning == nullptr || meaning->kind != Kind::output) {
        fail<ArgumentError>("zeroed names {:.80?}, which is not an output", name);
      }
      schema_.outputs[meaning->index].is_zeroed = true;
    }
  }

 private:
  void declare(const std::string& name, Schema::Meaning meaning) {
    require_identifier(name);
    if (name == "T" || name.starts_with("cukiln_")) {
      fail<ArgumentError>("the name {} is reserved", name);
    }
    if (!schema_.meanings.emplace(name, meaning).second) {
      fail<ArgumentError>("the name {} is given to two things", name);
    }
  }

  std::size_t declare_integer(const std::string& name) {
    declare(name, {Kind::integer, schema_.slots});
    return schema_.slots++;
  }

  const Schema::Meaning* find(std::string_view name) const {
    const auto found = schema_.meanings.find(name);
    return found != schema_.meanings.end() ? &found->second : nullptr;
  }

  void read_attributes(const std::vector<Attribute>& attributes) {
    require_count("attributes", attributes.size(), 0, most::items);
    for (Attribute attribute : attributes) {
      declare(attribute.name, {Kind::attribute, schema_.slots++});
      if (attribute.default_value) {
        attribute.default_value = convert("a default", attribute, *attribute.default_value);
      }
      schema_.attributes.push_back(std::move(attribute));
    }
  }

  void read_ports(std::string_view what, const NamedRules& rules, Kind kind,
                  std::vector<std::string>& names, std::vector<Schema::Port>& ports) {
    require_count(what, rules.size(), 1, most::items);
    for (const auto& [name, text] : rules) {
      declare(name, {kind, ports.size()});
      names.push_back(name);
      ports.push_back({parse_tensor_rule(text)});
      if (schema_.broadcasts && ports.back().rule.text != "T[...]") {
        fail<ArgumentError>("it is elementwise, so {} must be T[...]", name);
      }
    }
  }

  void read_dtypes(const std::vector<DType>& dtypes) {
    if (dtypes.empty()) throw ArgumentError("dtypes is empty");
    for (const DType dtype : dtypes) {
      require_dtype(dtype.name());
      if (std::ranges::count(schema_.dtypes, dtype) == 0) schema_.dtypes.push_back(dtype);
    }
    const auto is_fixed = [](const Schema::Port& port) { return port.rule.dtype.has_value(); };
    if (schema_.dtypes.size() > 1 && std::ranges::all_of(schema_.inputs, is_fixed)) {
      throw ArgumentError("it has several dtypes, but no input of dtype T to choose among them");
    }
  }

  /// A new name takes the extent of the first axis where it stands alone, or failing that, of the
  /// first where it is multiplied by something known.
  void find_extents() {
    for_each_input_axis([&](std::size_t input, std::size_t axis, const std::vector<Term>& terms) {
      if (terms.size() == 1 && is_new(terms[0]))
        schema_.extents.push_back({declare_integer(terms[0].name), input, axis});
    });
    for_each_input_axis([&](std::size_t input, std::size_t axis, const std::vector<Term>& terms) {
      if (terms.size() != 3 || terms[2].kind != Rule::Kind::multiply) return;
      for (const int side : {0, 1}) {
        Rule divisor{schema_.inputs[input].rule.axes[axis].text, {terms[1 - side]}};
        if (!is_new(terms[side]) || !is_known(divisor.terms)) continue;
        resolve(divisor);
        schema_.extents.push_back({declare_integer(terms[side].name), input, axis, divisor});
        return;
      }
    });
  }

  template <class Action>
  void for_each_input_axis(Action action) {
    for (std::size_t input = 0; input < schema_.inputs.size(); ++input) {
      const std::vector<Rule>& axes = schema_.inputs[input].rule.axes;
      for (std::size_t axis = 0; axis < axes.size(); ++axis) action(input, axis, axes[axis].terms);
    }
  }

  void resolve_shapes() {
    bool has_ellipsis = false;
    for (Schema::Port& input : schema_.inputs) {
      has_ellipsis |= input.rule.ellipsis.has_value();
      for (Rule& axis : input.rule.axes) resolve(axis);
    }
    for (Schema::Port& output : schema_.outputs) {
      if (output.rule.ellipsis && !has_ellipsis) {
        fail<ArgumentError>("the output {} has a ..., but no input does", output.rule.text);
      }
      for (Rule& axis : output.rule.axes) resolve(axis);
    }
  }

  Schema::Scalar define_scalar(const std::string& name, Rule rule) {
    resolve(rule);
    return {name, std::move(rule), declare_integer(name)};
  }

  void read_launch(const OpDefinition& definition) {
    if (definition.grid.empty() != definition.block.empty()) {
      throw ArgumentError("grid and block go together. To have the block chosen, give threads");
    }
    if (!definition.grid.empty() && !definition.threads.empty()) {
      throw ArgumentError("give either threads, or grid and block");
    }
    const auto read_extents = [&](std::string_view what, const std::vector<std::string>& texts) {
      require_count(format("dimensions of {}", what), texts.size(), 0, 3);
      std::vector<Rule> rules;
      for (const std::string& text : texts) resolve(rules.emplace_back(parse_rule(text)));
      return rules;
    };
    const bool is_given = !definition.grid.empty() || !definition.threads.empty();
    const std::vector<std::string> usual{format("{}{}", schema_.output_names[0], size_suffix)};
    schema_.threads = read_extents("threads", is_given ? definition.threads : usual);
    schema_.grid = read_extents("grid", definition.grid);
    schema_.block = read_extents("block", definition.block);
    resolve(schema_.shared_bytes = parse_rule(definition.shared_bytes));
  }

  /// The port whose size `name` is, if that is known by now.
  Schema::Port* sized_port(std::string_view name) const {
    if (!name.ends_with(size_suffix)) return nullptr;
    const auto* meaning = find(name.substr(0, name.size() - size_suffix.size()));
    if (meaning == nullptr) return nullptr;
    if (meaning->kind == Kind::input) return &schema_.inputs[meaning->index];
    const bool is_output = meaning->kind == Kind::output && outputs_are_known_;
    return is_output ? &schema_.outputs[meaning->index] : nullptr;
  }

  bool is_new(const Term& term) const {
    return term.kind == Rule::Kind::name && is_identifier(term.name) && find(term.name) == nullptr;
  }

  bool is_known(const std::vector<Term>& terms) const {
    return std::ranges::all_of(terms, [&](const Term& term) {
      return term.kind != Rule::Kind::name || find(term.name) != nullptr ||
             sized_port(term.name) != nullptr;
    });
  }

  void resolve(Rule& rule) {
    for (Term& term : rule.terms) {
      if (term.kind == Rule::Kind::name)
        term.value = static_cast<std::int64_t>(slot_of(term.name, rule));
    }
  }

  std::size_t slot_of(const std::string& name, const Rule& rule) {
    if (Schema::Port* port = sized_port(name)) {
      if (!port->size_slot) port->size_slot = schema_.slots++;
      return *port->size_slot;
    }
    const auto* meaning = find(name);
    if (meaning == nullptr) {
      fail<ArgumentError>(
          "{:.200?} uses {}, which is not known there. Rules may use the names in inputs' shapes, "
          "integer attributes, earlier scalars and inputs' sizes, and those of the launch also "
          "outputs' sizes",
          rule.text, name);
    }
    if (meaning->kind == Kind::input || meaning->kind == Kind::output) {
      fail<ArgumentError>("{:.200?} uses {}, which is a tensor. Its size is {}.size", rule.text,
                          name, name);
    }
    if (meaning->kind == Kind::attribute &&
        schema_.attributes[meaning->index].type == Attribute::Type::real) {
      fail<ArgumentError>("{:.200?} uses {}, which is a float, but rules are of integers",
                          rule.text, name);
    }
    return meaning->index;
  }

  Schema& schema_;
  bool outputs_are_known_ = false;
};

bool has(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::count(names, name) != 0;
}

bool has_gradient(const std::vector<std::string>& names, std::string_view name) {
  return name.starts_with(gradient_prefix) && has(names, name.substr(gradient_prefix.size()));
}

}  // namespace

Schema::Schema(const OpDefinition& definition, Broadcasts broadcasts)
    : name(definition.name), broadcasts(broadcasts == Broadcasts::yes) {
  try {
    require_identifier(name);
    Resolver(*this).read(definition);
  } catch (const ArgumentError& error) {
    const std::string_view cause = error.what();
    fail<ArgumentError>("{}: {}{}", is_identifier(name) ? name : "an operator", cause,
                        cause.ends_with('.') ? "" : ".");
  }
}

void require_fit(const Schema& forward, const Schema& backward) {
  const auto refuse = [&](std::string_view kind, std::string_view name, std::string_view advice) {
    fail<ArgumentError>("{}: its backward operator has the {} {}, which must be {}.", forward.name,
                        kind, name, advice);
  };
  for (const std::string& name : backward.input_names) {
    if (has(forward.input_names, name) || has(forward.output_names, name) ||
        has_gradient(forward.output_names, name)) {
      continue;
    }
    refuse("input", name,
           format("one of {0}, {1}, {2}{3}", join(forward.input_names, ", "),
                  join(forward.output_names, ", "), gradient_prefix,
                  join(forward.output_names, format(", {}", gradient_prefix))));
  }
  for (const std::string& name : backward.output_names) {
    if (has_gradient(forward.input_names, name)) continue;
    refuse("output", name,
           format("one of {}{}", gradient_prefix,
                  join(forward.input_names, format(", {}", gradient_prefix))));
  }
  for (const Attribute& attribute : backward.attributes) {
    const auto own = std::ranges::find(forward.attributes, attribute.name, &Attribute::name);
    if (own != forward.attributes.end() && own->type == attribute.type) continue;
    refuse("attribute", attribute.name, format("one of {}'s own, of the same type", forward.name));
  }
}

}  // namespace cukiln::operators
