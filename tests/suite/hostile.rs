//! Templates and schemas that try to take time, memory or stack. The benchmarks time them too.

use serde_json::{Value, json};

/// What the templates are run on.
pub fn data() -> Value {
    json!({ "a": [vec![1; 20_000]], "b": [vec![1; 20_000]], "s": "x".repeat(500_000) })
}

pub fn templates() -> Vec<String> {
    let doubled = |start: &str, step: &str, end: &str| {
        let steps =
            format!("{{% set a = {step} %}}{{% set b = {} %}}", step.replace('a', "b")).repeat(200);
        format!("{{% set a = {start} %}}{{% set b = {start} %}}{steps}{{{{ {end} }}}}")
    };
    let repeated = |work: &str| {
        format!(
            "{{% set a = [range(9999) | list] %}}{{% set b = [range(9999) | list] %}}{{% for i in range(9000) %}}{{% if {work} %}}{{% endif %}}{{% endfor %}}1"
        )
    };
    vec![
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}1".to_owned(),
        "{{ 'x' * 4000000000 }}".to_owned(),
        "{{ ('x' * 90000000) | length }}".into(),
        "{{ ([1] * 4000000000) | sum }}".into(),
        "{{ range(99999999999) | list }}".into(),
        "{{ 'a' | indent(4000000000, true) }}".into(),
        "{{ '%4000000000s' | format('a') }}".into(),
        "{{ [1] | batch(4000000000, 0) }}".into(),
        "{{ [1] | slice(4000000000) }}".into(),
        "{{ ('a' * 60000) | replace('a', 'b' * 60000) }}".into(),
        "{{ range(9999) | join('b' * 600000) }}".into(),
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}".into(),
        "{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}".into(),
        "{% include 'other' %}".into(),
        "{% set n = namespace() %}{% set n.v = n %}{{ n ~ '' }}".into(),
        "{{ -1 in [1] * 90000000 }}".into(),
        "{{ ('%(a)s' * 10000) | format(a='b' * 20000) | length }}".into(),
        "{% for i in [1] %}{{ loop.changed(loop) }}{% endfor %}".into(),
        "{{ ([[1] * 9] * 9000) | sum(start=[]) }}".into(),
        "{% for a in [1] recursive %}{{ loop([[[[[[[[[[a]]]]]]]]]]) }}{% endfor %}".into(),
        doubled("'x'", "a ~ a", "a"),
        doubled("[1]", "a + a", "a"),
        doubled("[1]", "[a, a]", "a ~ ''"),
        doubled("[1]", "[a, a]", "a == b"),
        doubled("[1]", "{1: a, 2: a}", "a == b"),
        doubled("[1]", "[[[[[[[[a]]]]]]]]", "a"),
        repeated("a == b"),
        repeated("data.a == data.b"),
        repeated("data.a in [data.b]"),
        repeated("'y' in data.s"),
        repeated("data ~ ''"),
        repeated("[data.a, data.b] | sort"),
        format!("{{{{ data{} }}}}", ".q".repeat(495)),
        format!("{{{{ type{} }}}}x", "~1".repeat(495)),
        format!("{{% if 0 %}}{}{{% endif %}}", "{%elif 0%}".repeat(1600)),
        format!("{{{{ {}1{} }}}}", "[".repeat(7000), "]".repeat(7000)),
        format!("{{{{ {}1 }}}}", "-".repeat(15_000)),
        format!("{{{{ data{} }}}}", ".a".repeat(8000)),
        format!("{{{{ 1{} }}}}x", "~1".repeat(8000)),
        format!("{}x{}", "{%if 1%}".repeat(900), "{%endif%}".repeat(900)),
    ]
}

/// Each with data that breaks it.
pub fn schemas() -> Vec<(Value, Value)> {
    let chain = |length: usize, link: fn(Value) -> Value, end: Value| {
        let step =
            |n: usize| (format!("d{n}"), link(json!({ "$ref": format!("#/$defs/d{}", n + 1) })));
        let defs: serde_json::Map<_, _> =
            (0..length).map(step).chain([(format!("d{length}"), end)]).collect();
        json!({ "$ref": "#/$defs/d0", "$defs": defs })
    };
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise =
        |length: usize| json!((0..length).map(|_| random.char('a'..='b')).collect::<String>());
    let nested = (0..100).fold(json!(1), |inner, _| json!([inner]));
    vec![
        (chain(60, |next| json!({ "anyOf": [next, next] }), json!({ "type": "string" })), json!(1)),
        (chain(60, |next| json!({ "anyOf": [next, next] }), json!(false)), json!(1)),
        (
            chain(
                60,
                |next| json!({ "oneOf": [next, next], "unevaluatedProperties": false }),
                json!(false),
            ),
            json!({ "a": 1 }),
        ),
        (
            chain(
                490,
                |next| json!({ "allOf": [{ "allOf": [{ "allOf": [next] }] }] }),
                json!(false),
            ),
            json!(1),
        ),
        (
            json!({ "type": "array", "anyOf": [{ "items": { "$ref": "#" } }, { "items": { "$ref": "#" } }] }),
            nested,
        ),
        (
            (0..40).fold(
                json!(false),
                |inner, _| json!({ "oneOf": [inner], "unevaluatedProperties": false }),
            ),
            json!({ "a": 1 }),
        ),
        (
            chain(7, |next| json!({ "oneOf": [next, next] }), json!({ "unevaluatedItems": false })),
            json!([1]),
        ),
        (json!({ "pattern": "^(a+)+$" }), json!("a".repeat(50_000) + "b")),
        (json!({ "pattern": "[ab]*a[ab]{500}[^ab]" }), noise(500_000)),
        (json!({ "pattern": "[ab]*a[ab]{500}[^ab]" }), noise(20_000)),
        (json!({ "pattern": "[ab]*a[ab]{25}[^ab]" }), noise(490_000)),
        (json!({ "allOf": [{ "$ref": "#" }, false] }), json!(1)),
    ]
}
