//! Reads YAML into the same tree as JSON, so that one reader serves both kinds of stub.

use saphyr_parser::{Event, Parser};
use serde_json::{Map, Value};

/// A stub nests four deep.
const DEEPEST: usize = 32;

/// Each document of `text`. Every scalar becomes a string.
pub fn documents(text: &str) -> Result<Vec<Value>, String> {
    let mut documents = Vec::new();
    // A mapping's keys and values alternate in its list.
    let mut open: Vec<Vec<Value>> = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, _) = event.map_err(|error| error.to_string())?;
        let value = match event {
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() == DEEPEST => {
                return Err(format!("it nests more than {DEEPEST} deep"));
            }
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                open.push(Vec::new());
                continue;
            }
            Event::SequenceEnd => Value::Array(open.pop().unwrap_or_default()),
            Event::MappingEnd => mapping(open.pop().unwrap_or_default()),
            Event::Scalar(text, ..) => Value::String(text.into_owned()),
            Event::Alias(_) => return Err("it has an alias".into()),
            _ => continue,
        };
        open.last_mut().unwrap_or(&mut documents).push(value);
    }
    Ok(documents)
}

fn mapping(items: Vec<Value>) -> Value {
    let mut map = Map::new();
    let mut items = items.into_iter();
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        if let Value::String(key) = key {
            map.insert(key, value);
        }
    }
    Value::Object(map)
}
