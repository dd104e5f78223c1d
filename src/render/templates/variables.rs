//! Finds a template's mistakes without rendering it, so also those in branches that are rarely taken.
//!
//! A replacement may use the variables that the built-in templates use in the same place, and those
//! that they declare in a comment: `{{! also: name, other.name }}`.

use std::collections::{BTreeMap, BTreeSet};

use handlebars::template::{BlockParam, DecoratorTemplate, HelperTemplate, Parameter, TemplateElement};
use handlebars::{Path, PathSeg, Template};
use perfsheriff_core::text;

use super::helpers::HELPERS;

pub type Library = BTreeMap<String, Template>;

/// A value's place in the data, such as `classes`, [`ITEM`], `name`.
type Variable = Vec<String>;
const ITEM: &str = "[]";

pub struct Fault {
    pub template: String,
    pub line: usize,
    pub cause: String,
}

/// Checks the replacements together, and each alone in case the others no longer include it.
pub fn check(built_in: &Library, replacements: &Library) -> Result<(), Fault> {
    let alone = replacements.iter().map(|replacement| vec![replacement]);
    let choices: Vec<Vec<_>> = alone.chain([replacements.iter().collect()]).collect();
    for (root, known) in variables_by_root(built_in)? {
        for choice in &choices {
            Walk::through(root, built_in.iter().chain(choice.iter().copied()), Some(&known))?;
        }
    }
    Ok(())
}

/// The variables of each template that is no other's partial.
pub fn variables_by_root(library: &Library) -> Result<BTreeMap<&str, BTreeSet<Variable>>, Fault> {
    let mut roots = BTreeMap::new();
    let mut partials = BTreeSet::new();
    for name in library.keys() {
        let walk = Walk::through(name, library.iter(), None)?;
        partials.extend(walk.included);
        roots.insert(name.as_str(), walk.used);
    }
    roots.retain(|name, _| !partials.contains(name));
    Ok(roots)
}

/// What names mean at one place in a template. `None` stands for a computed value, which is not checked.
#[derive(Clone)]
struct Scope<'a> {
    /// The context of each enclosing block, innermost last.
    contexts: Vec<Option<Variable>>,
    /// Block parameters and the named arguments of partials.
    aliases: BTreeMap<&'a str, Option<Variable>>,
    /// The templates that are being included, innermost last.
    templates: Vec<&'a str>,
}

struct Walk<'a> {
    library: BTreeMap<&'a str, &'a Template>,
    known: Option<&'a BTreeSet<Variable>>,
    used: BTreeSet<Variable>,
    included: BTreeSet<&'a str>,
    /// The file and line being read.
    place: (&'a str, usize),
}

impl<'a> Walk<'a> {
    fn through(
        root: &'a str,
        library: impl Iterator<Item = (&'a String, &'a Template)>,
        known: Option<&'a BTreeSet<Variable>>,
    ) -> Result<Self, Fault> {
        let mut templates = BTreeMap::new();
        templates.extend(library.map(|(name, template)| (name.as_str(), template)));
        let (used, included) = Default::default();
        let mut walk = Self { library: templates, known, used, included, place: (root, 1) };
        let scope = Scope { contexts: vec![Some(vec![])], aliases: BTreeMap::new(), templates: vec![root] };
        match walk.template(walk.library[root], &scope) {
            Ok(()) => Ok(walk),
            Err(cause) => Err(Fault { template: walk.place.0.to_owned(), line: walk.place.1, cause }),
        }
    }

    fn template(&mut self, template: &'a Template, scope: &Scope<'a>) -> Result<(), String> {
        let file = template.name.as_deref().unwrap_or(self.place.0);
        for (index, element) in template.elements.iter().enumerate() {
            self.place = (file, template.mapping.get(index).map_or(self.place.1, |mapping| mapping.0));
            self.element(element, scope)?;
        }
        Ok(())
    }

    fn element(&mut self, element: &'a TemplateElement, scope: &Scope<'a>) -> Result<(), String> {
        use TemplateElement::*;
        match element {
            Expression(call) | HtmlExpression(call) | HelperBlock(call) => self.call(call, scope),
            PartialExpression(partial) | PartialBlock(partial) => self.partial(partial, scope),
            DecoratorExpression(decorator) | DecoratorBlock(decorator) => self.inline_partial(decorator),
            Comment(comment) if self.known.is_none() => {
                let declared =
                    comment.trim().strip_prefix("also:").into_iter().flat_map(|list| list.split(','));
                for name in declared {
                    self.path(&Path::parse(name.trim()).map_err(|error| error.to_string())?, scope)?;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn call(&mut self, call: &'a HelperTemplate, scope: &Scope<'a>) -> Result<(), String> {
        let name = call.name.as_name().unwrap_or_default();
        let helper = HELPERS.iter().find(|(helper, _)| *helper == name);
        if !call.block && call.params.is_empty() && call.hash.is_empty() {
            if helper.is_some() {
                return Err(format!("`{name}` is a helper; for a variable, write `this.{name}`"));
            }
            return self.value(&call.name, scope).map(drop);
        }
        let Some((_, needed)) = helper else {
            return Err(unknown("helper", name, HELPERS.iter().map(|(helper, _)| *helper)));
        };
        if call.params.len() < *needed {
            return Err(format!("`{name}` needs {needed} argument(s)"));
        }
        let arguments = call.params.iter().chain(call.hash.values());
        let values = arguments.map(|argument| self.value(argument, scope)).collect::<Result<Vec<_>, _>>()?;
        let inner = scope.inside(name, values.into_iter().next().flatten(), call.block_param.as_ref());
        call.template.iter().try_for_each(|body| self.template(body, &inner))?;
        call.inverse.iter().try_for_each(|otherwise| self.template(otherwise, scope))
    }

    fn partial(&mut self, call: &'a DecoratorTemplate, scope: &Scope<'a>) -> Result<(), String> {
        let name = call.name.as_name().unwrap_or_default().trim_matches(['"', '\'']);
        if name == "@partial-block" {
            return Ok(());
        }
        let Some(&partial) = self.library.get(name) else {
            return Err(unknown("partial", name, self.library.keys().copied()));
        };
        if scope.templates.contains(&name) {
            return Err(format!("the partial `{name}` includes itself"));
        }
        let mut inner = scope.clone();
        inner.templates.push(name);
        if let Some(context) = call.params.first() {
            inner.contexts.push(self.value(context, scope)?);
        }
        for (alias, value) in &call.hash {
            inner.aliases.insert(alias, self.value(value, scope)?);
        }
        self.included.insert(name);
        call.template.iter().try_for_each(|block| self.template(block, &inner))?;
        self.template(partial, &inner)
    }

    fn inline_partial(&mut self, decorator: &'a DecoratorTemplate) -> Result<(), String> {
        match (decorator.name.as_name(), decorator.params.first(), &decorator.template) {
            (Some("inline"), Some(Parameter::Literal(serde_json::Value::String(name))), Some(body)) => {
                self.library.insert(name, body);
                Ok(())
            }
            _ => Err("the only decorator is `{{#*inline \"name\"}}`".to_owned()),
        }
    }

    fn value(&mut self, value: &'a Parameter, scope: &Scope<'a>) -> Result<Option<Variable>, String> {
        match value {
            Parameter::Path(path) => self.path(path, scope),
            Parameter::Subexpression(call) => self.element(call.as_element(), scope).map(|()| None),
            _ => Ok(None),
        }
    }

    fn path(&mut self, path: &Path, scope: &Scope<'a>) -> Result<Option<Variable>, String> {
        const LOCALS: [&str; 4] = ["first", "last", "index", "key"];
        let variable = match path {
            Path::Local((_, name, _)) if LOCALS.contains(&name.as_str()) => None,
            Path::Local((_, name, _)) => return Err(unknown("variable", name, LOCALS)),
            Path::Relative((segments, written)) => scope.resolve(segments, written),
        };
        let Some(variable) = variable else { return Ok(None) };
        for length in 1..=variable.len() {
            let (parent, name) = (&variable[..length - 1], &variable[length - 1]);
            if let Some(known) =
                self.known.filter(|known| name != ITEM && !known.contains(&variable[..length]))
            {
                let siblings =
                    known.iter().filter(|other| other.len() == length && other.starts_with(parent));
                return Err(unknown("variable", name, siblings.map(|other| other[length - 1].as_str())));
            }
            self.used.insert(variable[..length].to_vec());
        }
        Ok(Some(variable))
    }
}

impl<'a> Scope<'a> {
    /// The scope in the body of a block that `helper` opens over `subject`.
    fn inside(&self, helper: &str, subject: Option<Variable>, parameters: Option<&'a BlockParam>) -> Self {
        let mut inner = self.clone();
        let context = match helper {
            "each" => subject.map(|list| [list, vec![ITEM.to_owned()]].concat()),
            "with" => subject,
            _ => return inner,
        };
        let names = match parameters {
            Some(BlockParam::Single(item)) => vec![item],
            Some(BlockParam::Pair((item, index))) => vec![item, index],
            _ => vec![],
        };
        inner.aliases.extend(names.into_iter().filter_map(Parameter::as_name).zip([context.clone(), None]));
        inner.contexts.push(context);
        inner
    }

    fn resolve(&self, segments: &[PathSeg], written: &str) -> Option<Variable> {
        let names = segments.iter().filter_map(|segment| match segment {
            PathSeg::Named(name) if name.parse::<usize>().is_ok() => Some(ITEM),
            PathSeg::Named(name) => Some(name.as_str()),
            _ => None,
        });
        let mut names = names.peekable();
        let ups = written.matches("../").count();
        let start = if written.starts_with("@root") {
            Some(vec![])
        } else if let Some(alias) = names.next_if(|name| ups == 0 && self.aliases.contains_key(name)) {
            self.aliases[alias].clone()
        } else {
            self.contexts[self.contexts.len().saturating_sub(ups + 1)].clone()
        };
        Some(start?.into_iter().chain(names.map(str::to_owned)).collect())
    }
}

fn unknown<'a>(kind: &str, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let hint = text::nearest(name, candidates).map(|nearest| format!("; did you mean `{nearest}`?"));
    format!("unknown {kind} `{name}`{}", hint.unwrap_or_default())
}
