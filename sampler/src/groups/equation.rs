//! Arithmetic over counters: `100 * [Renderer time] / max([Frame time], 1)`.

use std::fmt;

pub const MAX_EQUATION_CHARACTERS: usize = 1000;
const MAX_NESTING: usize = 32;

/// Where an equation is wrong, and why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at character {position}: {cause}")]
pub struct EquationError {
    /// Counts from 1.
    pub position: usize,
    pub cause: String,
}

/// A counter that an equation reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub reference: String,
    /// Where it is first named, from 1.
    pub position: usize,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Number(f64),
    Input(usize),
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
}

const FUNCTIONS: [(&str, Step); 4] = [
    ("min", Step::Binary(f64::min)),
    ("max", Step::Binary(f64::max)),
    ("abs", Step::Unary(f64::abs)),
    ("sqrt", Step::Unary(f64::sqrt)),
];

#[derive(Clone, Debug, Default)]
pub struct Equation {
    pub inputs: Vec<Input>,
    /// In postfix order.
    steps: Vec<Step>,
}

impl Equation {
    pub fn parse(text: &str) -> Result<Self, EquationError> {
        let text: Vec<char> = text.chars().take(MAX_EQUATION_CHARACTERS + 1).collect();
        if text.len() > MAX_EQUATION_CHARACTERS {
            let cause = format_args!("the limit is {MAX_EQUATION_CHARACTERS} characters");
            return fail(MAX_EQUATION_CHARACTERS, cause);
        }
        let mut parser = Parser { text: &text, at: 0, nesting: 0, equation: Self::default() };
        // A habit from spreadsheets.
        parser.eat("=");
        parser.sum()?;
        match parser.peek() {
            None => Ok(parser.equation),
            Some(')') => fail(parser.at, "this ) closes nothing"),
            Some(_) => parser.expected("one of + - * /"),
        }
    }

    /// How an equation names a counter.
    pub fn quote(reference: &str) -> String {
        format!("[{}]", reference.replace(']', "]]"))
    }

    /// NaN if any step has no finite result: a gap in an input, or a division by zero.
    pub fn evaluate(&self, input: impl Fn(usize) -> f64) -> f64 {
        let mut stack = Vec::new();
        for step in &self.steps {
            let mut pop = || stack.pop().unwrap_or(f64::NAN);
            let value = match *step {
                Step::Number(number) => number,
                Step::Input(index) => input(index),
                Step::Unary(function) => function(pop()),
                Step::Binary(function) => {
                    let right = pop();
                    function(pop(), right)
                }
            };
            if !value.is_finite() {
                return f64::NAN;
            }
            stack.push(value);
        }
        stack.pop().unwrap_or(f64::NAN)
    }
}

fn fail<T>(index: usize, cause: impl fmt::Display) -> Result<T, EquationError> {
    Err(EquationError { position: index + 1, cause: cause.to_string() })
}

struct Parser<'a> {
    text: &'a [char],
    at: usize,
    nesting: usize,
    equation: Equation,
}

type Parsed = Result<(), EquationError>;

impl Parser<'_> {
    fn peek(&mut self) -> Option<char> {
        self.take_while(|it, _| it.is_whitespace());
        self.text.get(self.at).copied()
    }

    fn eat(&mut self, any_of: &str) -> bool {
        let is_there = self.peek().is_some_and(|next| any_of.contains(next));
        self.at += usize::from(is_there);
        is_there
    }

    /// `accept` is given a character and the one before it.
    fn take_while(&mut self, accept: impl Fn(char, Option<char>) -> bool) -> String {
        let mut taken = String::new();
        while let Some(&next) = self.text.get(self.at)
            && accept(next, taken.chars().next_back())
        {
            taken.push(next);
            self.at += 1;
        }
        taken
    }

    fn expected<T>(&mut self, what: &str) -> Result<T, EquationError> {
        let found = match self.peek() {
            None => "the equation ends".into(),
            Some(',') => "found a comma; decimals take a point".into(),
            Some(next) if next.is_alphabetic() => {
                "found a word; a name with spaces goes in [ ]".into()
            }
            Some(next) => format!("found {next:?}"),
        };
        fail(self.at, format_args!("expected {what}, but {found}"))
    }

    fn chain(&mut self, operators: [(&str, Step); 2], operand: fn(&mut Self) -> Parsed) -> Parsed {
        operand(self)?;
        while let Some((_, step)) = operators.into_iter().find(|(signs, _)| self.eat(signs)) {
            operand(self)?;
            self.equation.steps.push(step);
        }
        Ok(())
    }

    fn sum(&mut self) -> Parsed {
        let (add, subtract) = (Step::Binary(|a, b| a + b), Step::Binary(|a, b| a - b));
        self.chain([("+", add), ("-−–", subtract)], Self::product)
    }

    fn product(&mut self) -> Parsed {
        let (multiply, divide) = (Step::Binary(|a, b| a * b), Step::Binary(|a, b| a / b));
        self.chain([("*×", multiply), ("/÷", divide)], Self::factor)
    }

    fn factor(&mut self) -> Parsed {
        if self.nesting == MAX_NESTING {
            return fail(self.at, format_args!("the limit is {MAX_NESTING} levels of nesting"));
        }
        self.nesting += 1;
        let (next, start) = (self.peek(), self.at);
        if self.eat("-−–") {
            self.factor()?;
            self.equation.steps.push(Step::Unary(|value| -value));
        } else if self.eat("(") {
            self.sum()?;
            self.close(start)?;
        } else if self.eat("[") {
            self.bracketed(start)?;
        } else if next.is_some_and(|it| it.is_ascii_digit() || it == '.') {
            self.number(start)?;
        } else if next.is_some_and(|it| it.is_alphabetic() || it == '_') {
            self.word(start)?;
        } else {
            return self.expected("a number, a counter or (");
        }
        self.nesting -= 1;
        Ok(())
    }

    fn close(&mut self, opened_at: usize) -> Parsed {
        match self.peek() {
            None => fail(opened_at, "this ( is never closed"),
            Some(_) if self.eat(")") => Ok(()),
            Some(_) => self.expected("one of + - * / )"),
        }
    }

    fn number(&mut self, start: usize) -> Parsed {
        let digits = self.take_while(|it, before| {
            it.is_ascii_digit()
                || ".eE".contains(it)
                || "+-".contains(it) && matches!(before, Some('e' | 'E'))
        });
        match digits.parse::<f64>() {
            Ok(number) if number.is_finite() => self.equation.steps.push(Step::Number(number)),
            _ => return fail(start, format_args!("{digits} is not a number")),
        }
        Ok(())
    }

    fn bracketed(&mut self, start: usize) -> Parsed {
        let mut name = self.take_while(|it, _| it != ']');
        while self.text[self.at..].starts_with(&[']', ']']) {
            self.at += 2;
            name = name + "]" + &self.take_while(|it, _| it != ']');
        }
        if !self.eat("]") {
            return fail(start, "this [ is never closed");
        }
        if name.trim().is_empty() {
            return fail(start, "the counter's name is missing");
        }
        self.input(name.trim(), start);
        Ok(())
    }

    fn word(&mut self, start: usize) -> Parsed {
        let word = self.take_while(|it, _| it.is_alphanumeric() || it == '_');
        if !self.eat("(") {
            self.input(&word, start);
            return Ok(());
        }
        let opened_at = self.at - 1;
        let Some((name, step)) = FUNCTIONS.iter().find(|(it, _)| it.eq_ignore_ascii_case(&word))
        else {
            return fail(start, format_args!("{word} is no function; use min, max, abs or sqrt"));
        };
        self.sum()?;
        if matches!(step, Step::Binary(_)) {
            if !self.eat(",;") {
                return self.expected(&format!("a comma and the second value of {name}"));
            }
            self.sum()?;
        }
        self.equation.steps.push(*step);
        self.close(opened_at)
    }

    fn input(&mut self, reference: &str, start: usize) {
        let inputs = &mut self.equation.inputs;
        let index = inputs.iter().position(|it| it.reference == reference).unwrap_or_else(|| {
            inputs.push(Input { reference: reference.into(), position: start + 1 });
            inputs.len() - 1
        });
        self.equation.steps.push(Step::Input(index));
    }
}
