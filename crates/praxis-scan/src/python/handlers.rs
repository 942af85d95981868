//! Functions that serve web requests: which of their parameters a client controls, where their
//! results go, and whether they check who is asking.

use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::{Ranged, TextRange};

use super::Kinds;
use super::flow::Flow;
use super::module::Symbol;
use super::value::{Code, Function, Shape, Value, last_name, literal};
use crate::finding::Confidence;
use crate::{Rule, Severity};

const VERBS: [&str; 7] = ["get", "post", "put", "patch", "delete", "head", "options"];

const ACTIONS: [&str; 7] =
    ["list", "create", "retrieve", "update", "partial_update", "destroy", "on_message"];
/// Annotations that leave no room for an attack.
const NARROW_TYPE: &str = r"^(\w+\[)?(\w+\.)?(int|float|bool|UUID4?|Decimal|date|datetime|Literal|conint|PositiveInt)\b|pattern=|regex=";

/// What is known about the route that the current function serves.
#[derive(Clone, Copy)]
pub struct Handler {
    /// None of its routes has a variable part.
    pub is_static: bool,
    /// A string that it returns is sent as HTML.
    pub returns_html: bool,
}

/// A handler, for comparison with the others in its module.
pub struct Route<'a> {
    def: &'a ast::StmtFunctionDef,
    /// The app, blueprint or router that it belongs to.
    group: &'a str,
    changes_state: bool,
    is_guarded: bool,
}

/// How a function is reached from the web.
struct Mounting<'a> {
    paths: Vec<&'a str>,
    /// The decorator that mounts it, if one does.
    decorator: Option<&'a ast::ExprCall>,
}

impl<'a> Flow<'a> {
    /// Runs a function with arguments that are unknown, or that come from a client.
    pub fn enter_from_outside(&mut self, mut function: Function<'a>) {
        if let Some(class) = function.class.filter(|_| !function.code.has_decorator("staticmethod")) {
            function.receiver = Some(if function.code.has_decorator("classmethod") {
                Value::of(Shape::Class(class))
            } else {
                self.instance(class)
            });
        }
        let mut frame = self.new_frame(function.module, function.scope);
        frame.function = Some(function);
        self.in_frame(frame, |flow| {
            let mounting = flow.mounting(&function);
            flow.handler = mounting.as_ref().map(|mounting| flow.describe(&function, mounting));
            let mut receiver = function.receiver;
            for parameter in function.code.parameters().into_iter().flatten() {
                let name = parameter.name().as_str();
                let value = receiver.take().unwrap_or_else(|| flow.argument(parameter, mounting.as_ref()));
                flow.bind(name, value);
            }
            flow.body(function.code);
        });
    }

    fn mounting(&mut self, function: &Function<'a>) -> Option<Mounting<'a>> {
        let Code::Def(def) = function.code else { return None };
        let mut mounts =
            def.decorator_list.iter().filter_map(|decorator| decorator.expression.as_call_expr()).filter_map(
                |call| {
                    let name = last_name(&call.func);
                    let path = literal(call.arguments.find_argument_value("path", 0)?)?;
                    let is_verb = VERBS.contains(&name) && (path.is_empty() || path.starts_with('/'));
                    (is_verb || matches!(name, "route" | "api_route" | "websocket")).then_some((call, path))
                },
            );
        if let Some((decorator, path)) = mounts.next() {
            return Some(Mounting {
                paths: [path].into_iter().chain(mounts.map(|(_, path)| path)).collect(),
                decorator: Some(decorator),
            });
        }
        let (name, first) = (
            def.name.as_str(),
            def.parameters
                .args
                .iter()
                .map(|parameter| parameter.name().as_str())
                .find(|name| *name != "self"),
        );
        let (paths, is_view) = match function.class {
            Some(class)
                if VERBS.contains(&name)
                    || ACTIONS.contains(&name)
                    || function.code.has_decorator("action") =>
            {
                let is_view = self
                    .lineage(class)
                    .1
                    .iter()
                    .any(|base| pattern!(r"(View|ViewSet|Resource|RequestHandler)$").is_match(base));
                (self.program.routes_of(class.def.name.as_str()), is_view)
            }
            Some(_) => return None,
            None => {
                let paths = self.program.routes_of(name);
                let in_views = || {
                    self.module().stem.ends_with("views")
                        && !name.starts_with('_')
                        && self.module().source.file.text.matches(&format!("{name}(")).count() == 1
                };
                (
                    paths,
                    (first == Some("request") && (!paths.is_empty() || in_views()))
                        || (!paths.is_empty() && !self.uses("django")),
                )
            }
        };
        is_view.then(|| Mounting { paths: paths.to_vec(), decorator: None })
    }

    fn describe(&mut self, function: &Function<'a>, mounting: &Mounting<'a>) -> Handler {
        let keyword = |name| {
            mounting
                .decorator
                .and_then(|call| call.arguments.find_keyword(name))
                .map(|keyword| self.module().text(&keyword.value))
        };
        let returns_html = keyword("response_class")
            .map_or(self.uses("flask") && function.class.is_none(), |class| class.contains("HTML"));
        if let Code::Def(def) = function.code
            && function.class.is_none()
        {
            let verb = mounting.decorator.map_or("", |call| last_name(&call.func));
            let text = self.module().text(def);
            let methods =
                keyword("methods").unwrap_or(if mounting.decorator.is_some() { verb } else { text });
            // A decorator above the route's own wraps a function that has already been registered.
            let signature = self
                .module()
                .text(TextRange::new(
                    mounting.decorator.map_or(def.start(), Ranged::end),
                    def.parameters.end(),
                ))
                .replacen(def.name.as_str(), "", 1);
            let guard = pattern!(
                r"(?i-u)@[\w.]*(login|auth|permission|admin|role|staff|jwt|token|protected|superuser|passes_test|require_?(user|api|scope))|(Depends|Security)\([\w.]*(user|auth|admin|token|key|permission|role|verify)|Current\w*User"
            );
            self.routes.push(Route {
                def,
                group: mounting
                    .decorator
                    .and_then(|call| call.func.as_attribute_expr())
                    .map_or("", |method| last_name(&method.value)),
                changes_state: pattern!(r"(?-u)^(post|put|patch|delete)$|POST|PUT|PATCH|DELETE")
                    .is_match(methods),
                is_guarded: guard.is_match(&signature),
            });
        }
        let is_static =
            !mounting.paths.is_empty() && mounting.paths.iter().all(|path| !path.contains(['<', '{', '(']));
        Handler { is_static, returns_html }
    }

    /// Whether the module's web framework is this one.
    fn uses(&self, framework: &str) -> bool {
        self.request().and_then(Value::external).is_some_and(|request| request.starts_with(framework))
    }

    fn argument(
        &mut self,
        parameter: ast::AnyParameterRef<'a>,
        mounting: Option<&Mounting<'a>>,
    ) -> Value<'a> {
        let name = parameter.name().as_str();
        let mut value = parameter
            .annotation()
            .map_or(Value::OPAQUE, |annotation| self.refined(Value::OPAQUE, annotation));
        if name == "request"
            && parameter.annotation().is_none_or(|annotation| {
                matches!(value.shape, Shape::Unknown) && last_name(annotation).ends_with("Request")
            })
        {
            value = self.request().unwrap_or(value);
        }
        let is_request = value.external().is_some_and(|name| self.model.carries_input(name));
        let Some(mounting) = mounting.filter(|_| !is_request && !parameter.is_variadic()) else {
            return value;
        };
        let aliased = |annotation| {
            if let Some(Symbol::Value(alias)) = self.module().symbols.get(last_name(annotation)) {
                *alias
            } else {
                annotation
            }
        };
        let annotation =
            parameter.annotation().map_or("", |annotation| self.module().text(aliased(annotation)));
        let is_input = if self.uses("fastapi") {
            let default = parameter.default().map_or("", last_name);
            let is_injected = matches!(default, "Depends" | "Security")
                || pattern!(r"Depends\(|Security\(|Dep$|^Current|Session|Response|BackgroundTasks")
                    .is_match(annotation);
            let is_choice = matches!(value.shape, Shape::Object(id) if matches!(self.heap.get(id).kind, super::heap::Kind::Instance(class) if class.def.bases().iter().any(|base| last_name(base).ends_with("Enum"))));
            if is_choice
                || [annotation, parameter.default().map_or("", |default| self.module().text(default))]
                    .iter()
                    .any(|text| pattern!(NARROW_TYPE).is_match(text))
            {
                return Value::HARMLESS;
            }
            !is_injected
        } else if mounting.paths.is_empty() {
            // A router of REST framework lets any text be a `pk`.
            let is_routed_key = name == "pk" && self.module().packages.contains("rest_framework");
            is_routed_key
                || (parameter.default().is_none()
                    && !pattern!(r"(^|_)(id|pk|year|month|day|page)$").is_match(name))
        } else {
            let captures = mounting
                .paths
                .iter()
                .flat_map(|path| pattern!(r"<(?:(\w+)[^:>]*:)?(\w+)>([^)</]*)").captures_iter(path));
            let Some(capture) = captures.into_iter().find(|capture| &capture[2] == name) else {
                return value;
            };
            let is_narrow = capture
                .get(1)
                .is_some_and(|kind| matches!(kind.as_str(), "int" | "float" | "uuid" | "slug" | "any"))
                || pattern!(r"^(\\[dw]|\[[-\w\\]+\])").is_match(&capture[3]);
            if is_narrow {
                return Value::HARMLESS;
            }
            true
        };
        if !is_input {
            return value;
        }
        // A schema has already chosen the fields, and their types.
        let shape = if matches!(value.shape, Shape::Object(_) | Shape::External(_)) {
            Shape::Unknown
        } else {
            Shape::Built("\u{1}")
        };
        let kinds = if pattern!(r"^(dict|Dict|Any)").is_match(annotation) {
            Kinds::REMOTE | Rule::NosqlInjection.into()
        } else {
            Kinds::REMOTE & !Kinds::from(Rule::MassAssignment)
        };
        let input = self.tainted(Value::of(shape), kinds, parameter.name());
        self.with_fields(value, input).unwrap_or(input)
    }

    /// An instance of a schema's class, with `input` in each field whose type allows text.
    fn with_fields(&mut self, instance: Value<'a>, input: Value<'a>) -> Option<Value<'a>> {
        let Shape::Object(id) = instance.shape else { return None };
        let super::heap::Kind::Instance(class) = self.heap.get(id).kind else { return None };
        for class in self.lineage(class).0 {
            for field in class.def.body.iter().filter_map(ast::Stmt::as_ann_assign_stmt) {
                let declaration = self.program.modules[class.module]
                    .text(TextRange::new(field.annotation.start(), field.end()));
                let value = if pattern!(NARROW_TYPE).is_match(declaration) { Value::HARMLESS } else { input };
                self.heap.get_mut(id).fields.entry(last_name(&field.target)).or_insert(value);
            }
        }
        Some(instance).filter(|_| !self.heap.get(id).fields.is_empty())
    }

    pub fn check_response(&mut self, response: Value<'a>, node: &'a Expr) {
        let is_redirect = self
            .frame
            .function
            .is_some_and(|function| matches!(function.code.name(), "get_success_url" | "get_redirect_url"));
        if let Some(step) = response.taint.path(Rule::OpenRedirect).filter(|_| is_redirect) {
            self.report(Rule::OpenRedirect, Severity::High, node, Some(step));
        }
        let Some(handler) = self.handler.filter(|_| self.has_taint) else { return };
        let page = self.page(response).filter(|_| handler.returns_html);
        for (rule, value) in [(Rule::Xss, page), (Rule::ErrorExposed, Some(self.heap.flatten(response)))] {
            if let Some(step) = value.and_then(|value| value.taint.path(rule)) {
                self.report(rule, rule.about().severity, node, Some(step));
            }
        }
    }

    /// A route that changes state and checks nobody, beside routes that do check.
    pub fn report_unguarded_routes(&mut self) {
        let routes = std::mem::take(&mut self.routes);
        let is_public = pattern!(
            r"(?i-u)log_?(in|out)|sign_?(in|up|out)|regist|reset|forgot|recover|token|auth|hook|callback|contact|subscribe|verify|confirm|search|public|health"
        );
        let checks_by_hand = pattern!(
            r"(?i)current_user|\.user\b|session\b[^.]|session\.get|authori[sz]|authenticat|permission|token|api_key|signature|\b40[13]\b"
        );
        let guarded: rustc_hash::FxHashSet<_> =
            routes.iter().filter(|route| route.is_guarded).map(|route| route.group).collect();
        for route in routes
            .iter()
            .filter(|route| route.changes_state && !route.is_guarded && guarded.contains(route.group))
        {
            if !is_public.is_match(route.def.name.as_str())
                && !checks_by_hand.is_match(self.module().text(route.def))
            {
                self.frame.statement = TextRange::new(route.def.start(), route.def.parameters.end());
                if let Some(hit) =
                    self.report(Rule::MissingAuthorization, Severity::Medium, &route.def.name, None)
                {
                    hit.confidence = Confidence::Medium;
                }
            }
        }
    }
}
