//! The helpers that templates may call.

use handlebars::{Handlebars, JsonRender, handlebars_helper};
use perfsheriff_core::text::{markdown, units};

/// Every helper with the number of arguments that it needs: those of Handlebars, then ours.
pub const HELPERS: &[(&str, usize)] = &[
    ("if", 1),
    ("unless", 1),
    ("each", 1),
    ("with", 1),
    ("lookup", 2),
    ("raw", 0),
    ("eq", 2),
    ("ne", 2),
    ("gt", 2),
    ("gte", 2),
    ("lt", 2),
    ("lte", 2),
    ("and", 2),
    ("or", 2),
    ("not", 1),
    ("len", 1),
    ("text", 1),
    ("code", 1),
    ("cell", 1),
    ("fence", 2),
    ("link", 2),
    ("plural", 3),
];

handlebars_helper!(text: |value: Json| markdown::text(&value.render()));
handlebars_helper!(code: |value: Json| markdown::code(&value.render()));
handlebars_helper!(cell: |value: Json| markdown::cell_code(&value.render()));
handlebars_helper!(fence: |language: Json, value: Json| markdown::fence(&language.render(), &value.render()));
handlebars_helper!(link: |label: Json, address: Json| markdown::link(&label.render(), &address.render()));
handlebars_helper!(plural: |count: Json, one: Json, many: Json| {
    units::count(count.as_u64().unwrap_or(0) as usize, &one.render(), &many.render())
});

pub fn register(registry: &mut Handlebars<'_>) {
    registry.register_helper("text", Box::new(text));
    registry.register_helper("code", Box::new(code));
    registry.register_helper("cell", Box::new(cell));
    registry.register_helper("fence", Box::new(fence));
    registry.register_helper("link", Box::new(link));
    registry.register_helper("plural", Box::new(plural));
}
