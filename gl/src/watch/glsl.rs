//! Works out where a simple vertex shader puts a vertex. It knows straight-line arithmetic, and
//! gives up on all else.

use foldhash::HashMap;

/// A shader for a full-screen shape is far shorter.
const MAX_BYTES: usize = 4096;
const MAX_DEPTH: usize = 32;
const MAX_NUMBERS: usize = 64;
/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 4] = [&["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];
/// What could make an assignment happen out of sight, or not at all.
const UNFOLLOWED: [&str; 9] = ["{", "#", "if", "for", "while", "switch", "return", "++", "--"];

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    numbers: Vec<f32>,
    /// How many numbers an index steps over: a matrix's column, or an array's element.
    stride: usize,
    is_integer: bool,
}

impl Value {
    pub fn vector(numbers: &[f32]) -> Self {
        Self { numbers: numbers.into(), stride: 1, is_integer: false }
    }

    pub fn matrix(numbers: &[f32]) -> Self {
        Self { stride: numbers.len().isqrt(), ..Self::vector(numbers) }
    }

    pub fn integer(number: usize) -> Self {
        Self { is_integer: true, ..Self::vector(&[number as f32]) }
    }

    fn combine(&self, operator: &str, other: &Self) -> Option<Self> {
        let (count, other_count) = (self.numbers.len(), other.numbers.len());
        if operator == "*" && self.stride > 1 && other_count > 1 {
            let side = Some(self.stride).filter(|it| it * it == count && other_count % it == 0)?;
            let row = |at: usize| {
                (0..side).map(move |k| {
                    self.numbers[k * side + at % side] * other.numbers[at - at % side + k]
                })
            };
            return Some(Self {
                numbers: (0..other_count).map(|at| row(at).sum()).collect(),
                ..other.clone()
            });
        }
        if self.stride.max(other.stride) > 1 || count != other_count && count.min(other_count) > 1 {
            return None;
        }
        let is_integer = self.is_integer && other.is_integer;
        let apply = |at: usize| {
            let (a, b) = (self.numbers[at % count], other.numbers[at % other_count]);
            Some(match operator {
                "+" => a + b,
                "-" => a - b,
                "*" => a * b,
                "/" if is_integer => (a / b).trunc(),
                "/" => a / b,
                "%" => a % b,
                "&" => (a as u32 & b as u32) as f32,
                "<<" => (a as u32).checked_shl(b as u32)? as f32,
                _ => (a as u32).checked_shr(b as u32)? as f32,
            })
        };
        let numbers = (0..count.max(other_count)).map(apply).collect::<Option<_>>()?;
        Some(Self { numbers, stride: 1, is_integer })
    }
}

fn tokens(mut rest: &str) -> Vec<&str> {
    let mut all = Vec::new();
    loop {
        rest = rest.trim_start();
        let Some(first) = rest.chars().next() else { return all };
        let until = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
        let is_number = rest.trim_start_matches('.').starts_with(|it: char| it.is_ascii_digit());
        let is_part = |it: char| it.is_alphanumeric() || it == '_' || it == '.' && is_number;
        let (length, kept) = match rest.get(..2).unwrap_or_default() {
            "//" => (until("\n"), 0),
            "/*" => (until("*/"), 0),
            "<<" | ">>" | "++" | "--" => (2, 2),
            // These two change nothing that is followed here.
            _ if rest.starts_with("#version") || rest.starts_with("#extension") => (until("\n"), 0),
            _ if first == '#' => (until("\n"), 1),
            _ if is_part(first) => [rest.find(|it| !is_part(it)).unwrap_or(rest.len()); 2].into(),
            _ => [first.len_utf8(); 2].into(),
        };
        all.extend((kept > 0).then(|| &rest[..kept]));
        rest = &rest[length..];
    }
}

/// The statements of a shader whose only function is `main`.
pub struct Shader<'a>(Vec<&'a str>);

impl<'a> Shader<'a> {
    pub fn parse(glsl: &'a str) -> Option<Self> {
        let mut all = tokens(Some(glsl).filter(|it| it.len() <= MAX_BYTES)?);
        let main = all.iter().position(|it| *it == "main")?;
        let body = all.iter().position(|it| *it == "{").filter(|it| *it > main)?;
        if all[body + 1..].iter().any(|it| UNFOLLOWED.contains(it)) {
            return None;
        }
        all[body] = ";";
        Some(Self(all))
    }

    /// `input` gives the attributes, the uniforms and `gl_VertexID`.
    pub fn position(&self, input: &dyn Fn(&str) -> Option<Value>) -> Option<[f32; 4]> {
        let mut reader = Reader { rest: &[], depth: 0, variables: HashMap::default(), input };
        for statement in self.0.split(|it| *it == ";") {
            let Some(equals) = statement.iter().position(|it| *it == "=") else { continue };
            let left = statement[..equals].split(|it| *it == "[").next()?;
            let is_name =
                |it: &&str| it.starts_with(|first: char| first.is_alphabetic() || first == '_');
            reader.rest = &statement[equals + 1..];
            let value = reader.expression(0).filter(|_| reader.rest.is_empty());
            let is_declaration = left.len() > 1;
            match left
                .last()
                .filter(|_| left.iter().all(is_name) && (is_declaration || equals == 1))
            {
                Some(name) => _ = reader.variables.insert(name, value),
                // It changes a part of something, which is then unknown.
                None => {
                    left.iter().take(1).for_each(|name| _ = reader.variables.insert(name, None))
                }
            }
        }
        reader.variables.remove("gl_Position")??.numbers.try_into().ok()
    }
}

struct Reader<'a> {
    rest: &'a [&'a str],
    depth: usize,
    variables: HashMap<&'a str, Option<Value>>,
    input: &'a dyn Fn(&str) -> Option<Value>,
}

impl<'a> Reader<'a> {
    fn take(&mut self, wanted: &[&str]) -> Option<&'a str> {
        self.rest.first().filter(|it| wanted.contains(it))?;
        self.rest.split_off_first().copied()
    }

    fn expression(&mut self, level: usize) -> Option<Value> {
        let Some(operators) = OPERATORS.get(level) else {
            self.depth += 1;
            let value = (self.depth < MAX_DEPTH).then(|| self.operand()).flatten();
            self.depth -= 1;
            return value.filter(|it| (1..=MAX_NUMBERS).contains(&it.numbers.len()));
        };
        let mut value = self.expression(level + 1)?;
        while let Some(operator) = self.take(operators) {
            value = value.combine(operator, &self.expression(level + 1)?)?;
        }
        Some(value)
    }

    fn operand(&mut self) -> Option<Value> {
        let mut value = match *self.rest.split_off_first()? {
            "-" => Value::integer(0).combine("-", &self.expression(OPERATORS.len())?)?,
            "(" => self.expression(0).filter(|_| self.take(&[")"]).is_some())?,
            "float" | "vec2" | "vec3" | "vec4" if self.take(&["["]).is_some() => {
                self.rest = &self.rest[self.rest.iter().position(|it| *it == "]")? + 1..];
                let elements = self.arguments()?;
                let stride = elements[0].len();
                Value { stride, ..Value::vector(&elements.concat()) }
            }
            name @ ("float" | "vec2" | "vec3" | "vec4") => {
                let (given, count) = (self.arguments()?.concat(), name[3..].parse().unwrap_or(1));
                Value::vector(
                    if given.len() == 1 { given.repeat(count) } else { given }.get(..count)?,
                )
            }
            number if number.starts_with(|it: char| it.is_ascii_digit() || it == '.') => {
                let value = Value::vector(&[number.trim_end_matches(['f', 'u']).parse().ok()?]);
                Value { is_integer: !number.contains(['.', 'e']), ..value }
            }
            name => self.variables.get(name).cloned().unwrap_or_else(|| (self.input)(name))?,
        };
        while let Some(sign) = self.take(&[".", "["]) {
            let numbers = if sign == "." {
                let part = |letter| value.numbers.get("xyzwrgbastpq".find(letter)? % 4).copied();
                self.rest.split_off_first()?.chars().map(part).collect::<Option<_>>()?
            } else {
                let index = self.expression(0).filter(|_| self.take(&["]"]).is_some())?;
                value.numbers.chunks(value.stride).nth(index.numbers[0] as usize)?.to_vec()
            };
            value = Value { numbers, stride: 1, ..value };
        }
        Some(value)
    }

    fn arguments(&mut self) -> Option<Vec<Vec<f32>>> {
        let mut all = Vec::new();
        self.take(&["("])?;
        loop {
            all.push(self.expression(0)?.numbers);
            if self.take(&[",", ")"])? == ")" {
                return Some(all);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn position(body: &str) -> Option<[f32; 4]> {
        let input = |name: &str| match name {
            "p" => Some(Value::vector(&[1.0, -1.0])),
            "gl_VertexID" => Some(Value::integer(1)),
            "shift" => Some(Value::matrix(&[
                1., 0., 0., 0., 0., 1., 0., 0., 0., 0., 1., 0., 2., 3., 0., 1.,
            ])),
            _ => None,
        };
        let head = "#version 300 es\nlayout(location = 0) in vec2 p; // if\n\
            const vec2 all[2] = vec2[2](vec2(0), vec2(3, -1));";
        Shader::parse(&format!("{head} void main(void) {{ {body} }}"))?.position(&input)
    }

    #[test]
    fn arithmetic_is_followed() {
        for (body, [x, y]) in [
            ("uv = fract(p); gl_Position = vec4(p.yx * .5 - 1., 0.0, 1);", [-1.5, -0.5]),
            ("highp vec4 at = vec4(p, 0, 1); gl_Position = shift * shift * at;", [5.0, 5.0]),
            (
                "uv = vec2((gl_VertexID << 1) & 2, gl_VertexID / 2); gl_Position = vec4(uv * 2.0 - 1.0, 0, 1);",
                [3.0, -1.0],
            ),
            ("gl_Position = vec4(all[gl_VertexID], 0.0f, 1.0f);", [3.0, -1.0]),
        ] {
            assert_eq!(position(body), Some([x, y, 0.0, 1.0]), "{body}");
        }
    }

    #[test]
    fn what_is_not_followed_gives_nothing() {
        for rest in [
            "gl_Position.x = 0.0;",
            "gl_Position *= 0.5;",
            "gl_Position[0] = 0.0;",
            "if (a) gl_Position = vec4(0);",
            "gl_Position = vec4(sin(p), 0, 1);",
        ] {
            assert_eq!(position(&format!("gl_Position = vec4(p, 0, 1); {rest}")), None, "{rest}");
        }
    }

    proptest! {
        #![proptest_config(tilescope_testkit::seeded())]

        #[test]
        fn any_text_is_survived_and_leaves_a_later_assignment_alone(junk in "(p|shift|vec2|all|é|[-0-9*<&.,=;()\\[\\] ]){0,40}") {
            let found = position(&format!("{junk}; gl_Position = vec4(1);"));
            prop_assert!(found.is_none_or(|it| it == [1.0; 4]));
        }
    }
}
