#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "compiler/python/literal.h"
#include "compiler/python/value.h"
#include "compiler/python/watch.h"
#include "compiler/source/error.h"

namespace tw::python {

struct Function;
struct ModuleCode;
class ModuleFiles;

enum class Flow : uint8_t { Next, Break, Continue, Return };

struct Scope {
  Scope* parent = nullptr;
  std::unordered_map<std::string_view, Value> names;
  std::vector<std::string_view> nonlocals;
};

/// What has been evaluated of a module.
struct Module {
  /// A top-level statement sees the globals as the statements before it left them.
  struct Position {
    size_t statement = SIZE_MAX;
    Scope* scope = nullptr;  ///< What that statement has bound so far.
  };

  const ModuleCode* code = nullptr;
  Position position;
  std::map<size_t, Scope*> finished;  ///< What each statement that ran has bound.
  /// A name's value after each of its writers, by their statement, where that is known.
  std::map<std::pair<std::string_view, size_t>, std::optional<Value>> history;
  std::map<std::string, Value, std::less<>> given;  ///< These stand in for the module's own names.
};

struct Frame {
  Module* module = nullptr;
  Scope* scope = nullptr;
  const Function* function = nullptr;  ///< Null at module level.
  bool traced = false;                 ///< Whether the extension sees each statement and expression first.
  const Node* node = nullptr;          ///< What is being evaluated.
  Span caller;
  Value result;
};

/// A language embedded in Python.
class Extension {
 public:
  virtual ~Extension() = default;

  /// Whether the top-level package of that name is the extension's, and never read from a file.
  virtual bool provides(std::string_view package) const = 0;
  /// The value of a dotted name in such a package; nothing leaves it opaque.
  virtual std::optional<Value> find(const std::string& path) = 0;

  // In a traced frame. To return nothing is to leave the node to Python.
  virtual std::optional<Flow> execute(const Node& statement) = 0;
  virtual std::optional<Value> evaluate(const Node& expression) = 0;
};

/// Evaluates Python lazily: a module's statement runs only when a name that it writes is read. It touches nothing
/// outside itself but the modules that it reads. All values die with it. It is for one thread.
class Interpreter {
 public:
  explicit Interpreter(ModuleFiles* files = nullptr, Extension* extension = nullptr);
  ~Interpreter();
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;

  /// Counts one step and one level of depth. With a node, that is the place of errors while it lives.
  class Step {
   public:
    explicit Step(Interpreter& py, const Node* node = nullptr);
    ~Step();
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;

   private:
    Interpreter& py_;
    const Node* outer_;
  };

  /// Makes a frame the current one while it lives.
  class Activation {
   public:
    /// For a call, with an empty scope.
    Activation(Interpreter& py, const Function& function, bool traced);
    Activation(Interpreter& py, Frame frame, Module::Position position);
    ~Activation();
    Activation(const Activation&) = delete;
    Activation& operator=(const Activation&) = delete;

   private:
    Interpreter& py_;
    Frame outer_;
    Module::Position outer_position_;
  };

  // interpreter.cpp
  Frame& frame() { return frame_; }
  Extension* extension() const { return extension_; }
  Watch& watch() { return watch_; }
  Span here() const;
  [[noreturn]] void fail(std::string cause, std::string hint = {}) const;
  /// Fails with "expected <wanted>, not <the value's type>".
  [[noreturn]] void mismatch(Value value, std::string_view wanted);

  void spend(size_t steps);
  void spend_on_search(const std::string& text, const std::string& part);
  /// Counts memory against the limit, before it is allocated.
  void reserve(size_t count, size_t bytes_each);
  template <class Class, class... Parts>
  Class* make(Parts&&... parts) {
    reserve(1, sizeof(Class) + 2 * sizeof(void*));
    auto* object = new Class(std::forward<Parts>(parts)...);
    adopt(object);
    return object;
  }
  Scope* make_scope(Scope* parent);
  Value string(std::string text);
  Value sequence(std::vector<Value> items, bool is_tuple);
  Value list(std::vector<Value> items) { return sequence(std::move(items), false); }
  Value tuple(std::vector<Value> items) { return sequence(std::move(items), true); }
  /// A value that `compute` makes, in the present frame, when it is first resolved.
  Value defer(std::function<Value()> compute);
  Value resolve(Value value) { return value.object() ? value.object()->resolve(*this) : value; }

  // `role` names the value in the error.
  int64_t to_int(Value value, std::string_view role);
  double to_real(Value value, std::string_view role);
  const std::string& to_text(Value value, std::string_view role);
  bool truth(Value value);
  Value from_literal(const Literal& literal);
  Literal to_literal(Value value);

  Value call(Value callee, const CallArguments& arguments);
  std::optional<Value> find_attribute(Value object, const std::string& name);

  // names.cpp
  Module& load(const ModuleCode& code);
  /// Binds a name, whose text must outlive the interpreter, in the current frame.
  void define(std::string_view name, Value value);
  Value lookup(const std::string& name);
  std::optional<Value> find_global(Module& module, std::string_view name);
  /// The value of a dotted name that no file of the user's holds.
  Value library(const std::string& path);
  /// The text of the top-level statements that have run.
  std::string touched_source() const;

  // expressions.cpp
  Value evaluate(const Node& node);
  CallArguments evaluate_arguments(const Node& call, bool defer_keywords = false);

  // statements.cpp
  Flow execute(const Node& node);
  /// Runs the function of the current frame, and returns its result.
  Value run_body();
  /// Unpacks `value` into `target`, and hands each name with its value to `bind`.
  void assign(const Node& target, Value value, const std::function<void(const Node&, Value)>& bind);
  /// `left op= right`.
  Value update(Operator op, Value left, Value right);
  /// The truth of a statement's condition. `is_required` is as for a Decision.
  bool test(const Node& condition, bool is_required);
  /// Throws Unfit for the `assert` statement.
  [[noreturn]] void fail_assertion(const Node& statement);

 private:
  void adopt(Object* object);
  Scope& run_top_level(Module& module, size_t statement);
  std::optional<Value> find_written(Module& module, std::string_view name);
  std::optional<Value> find_starred(Module& module, std::string_view name);
  Value import_module(const std::string& dotted);
  void execute_import(const Node& node);

  Value evaluate_plain(const Node& node);
  Value compare(const Node& node);
  Value attribute(const Node& node);
  Value formatted(const Node& node);
  void add_item(Value container, const Node& item);
  Value display(const Node& node);
  void comprehend(const Node& node, size_t clause, Value container);
  Value make_function(const Node& node);

  Flow execute_plain(const Node& node);
  /// Calls `each` with every item until it returns false, and returns whether it never did.
  bool iterate(Value iterable, const std::function<bool(Value)>& each);
  void assign(const Node& target, Value value);
  Flow execute_loop(const Node& node);
  void execute_def(const Node& node);
  void execute_update(const Node& node);
  void remove(const Node& target);

  ModuleFiles* files_;
  Extension* extension_;
  Watch watch_;
  Frame frame_;
  int depth_ = 0;
  int calls_ = 0;
  size_t steps_ = 0;
  size_t heap_bytes_ = 0;
  std::vector<std::unique_ptr<Object>> objects_;
  std::deque<std::string> strings_;
  std::deque<Scope> scopes_;
  std::deque<Module> modules_;  ///< The first is the main one.
  std::unordered_map<std::string, Value> library_;
};

}  // namespace tw::python
