//! Parses a script by precedence climbing, and resolves its names on the way.

use std::mem;
use std::ops::Range;

use super::expr::Expr;
use super::lexer::{Lexer, Token};
use super::names::Constants;
use super::operators::{Arithmetic, Binary, Comparison, Unary};
use super::{Dialect, MAX_DEPTH, MAX_LENGTH, Names, SyntaxError};

/// How tightly operators bind, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Precedence {
    Statement,
    Assignment,
    Choice,
    Or,
    And,
    Comparison,
    BitOr,
    BitAnd,
    Sum,
    Product,
    Prefix,
}

pub(super) type Parsed<T = Expr> = Result<T, SyntaxError>;

pub(super) struct Parser<'t, 'r> {
    pub text: &'t str,
    pub lexer: Lexer<'t>,
    pub token: Token<'t>,
    pub bytes: Range<usize>,
    /// Where the token before `token` ended.
    pub end: usize,
    /// How many expressions are open.
    depth: usize,
    /// The height of the expression that was last parsed.
    height: usize,
    pub dialect: Dialect,
    pub names: &'r mut dyn Names,
    pub constants: &'r Constants,
    /// The names of the items of the `for`s around this place, outermost first.
    pub items: Vec<&'t str>,
    /// Whether a name here may be without a value.
    pub is_optional: bool,
}

pub(super) fn parse(
    text: &str,
    dialect: Dialect,
    names: &mut dyn Names,
    constants: &Constants,
) -> Parsed {
    if text.len() > MAX_LENGTH {
        let message = format!("the script is longer than the limit of {MAX_LENGTH} bytes");
        return Err(SyntaxError::new(message, 0..0));
    }
    let mut lexer = Lexer::new(text);
    let (token, bytes) = lexer.next()?;
    if token == Token::End {
        return Err(SyntaxError::new("the script is empty", 0..text.len()));
    }
    Parser {
        text,
        lexer,
        token,
        bytes,
        end: 0,
        depth: 0,
        height: 0,
        dialect,
        names,
        constants,
        items: Vec::new(),
        is_optional: false,
    }
    .statements()
}

impl<'t> Parser<'t, '_> {
    fn statements(&mut self) -> Parsed {
        let mut statements = Vec::new();
        loop {
            self.refuse_word_operator(&["not"])?;
            let statement = self.expression(Precedence::Statement)?;
            self.refuse_word_operator(&["and", "or"])?;
            while self.take(b';')? {}
            if self.token == Token::End && statements.is_empty() {
                return Ok(statement);
            }
            statements.push(statement);
            if self.token == Token::End {
                return Ok(Expr::Statements(statements.into()));
            }
            if self.dialect == Dialect::Manifest {
                return Err(self.expected("an operator"));
            }
        }
    }

    /// Since `;` is optional, `a and b` would otherwise be three statements.
    fn refuse_word_operator(&self, words: &[&str]) -> Parsed<()> {
        match self.token {
            Token::Name(word) if words.contains(&word) && self.is_before_operand() => {
                let error =
                    SyntaxError::new(format!("`{word}` is no operator"), self.bytes.clone());
                Err(error.with_help("write `&&`, `||` or `!`"))
            }
            _ => Ok(()),
        }
    }

    fn is_before_operand(&self) -> bool {
        use Token::{Mark, Name, Real, Text, Whole};
        let next = self.lexer.clone().next();
        matches!(next, Ok((Name(_) | Whole(_) | Real(_) | Text(_) | Mark(b'(' | b'!'), _)))
    }

    /// Parses an operand and the operators after it that bind more tightly than `outer`.
    fn expression(&mut self, outer: Precedence) -> Parsed {
        self.depth += 1;
        self.check_depth(self.depth)?;
        self.height = 0;
        let mut left = self.operand(outer)?;
        let mut height = self.height + 1;
        while let Some(level) = binding(self.token).filter(|level| *level > outer) {
            left = self.infix(left, level)?;
            height = height.max(self.height) + 1;
            self.check_depth(height)?;
        }
        self.depth -= 1;
        self.height = height;
        Ok(left)
    }

    fn check_depth(&self, depth: usize) -> Parsed<()> {
        if depth <= MAX_DEPTH {
            return Ok(());
        }
        let message = format!("the expression is nested deeper than the limit of {MAX_DEPTH}");
        Err(SyntaxError::new(message, self.bytes.clone()))
    }

    fn infix(&mut self, left: Expr, level: Precedence) -> Parsed {
        let bytes = self.bytes.clone();
        match self.advance()? {
            Token::Arithmetic(sign) => Ok(left.then(sign, self.expression(level)?)),
            Token::Binary(sign) => {
                Ok(Expr::Binary(sign, Box::new([left, self.expression(level)?])))
            }
            Token::Compare(sign) => self.comparison(left, sign),
            Token::Mark(b'?') => self.choice(left),
            _ => Err(self.misplaced_assignment(bytes)),
        }
    }

    pub fn misplaced_assignment(&self, bytes: Range<usize>) -> SyntaxError {
        let message = match self.dialect {
            Dialect::Tree => "only a blackboard entry or a part of one can be assigned to",
            Dialect::Manifest => "an expression in a manifest cannot assign",
        };
        SyntaxError::new(message, bytes).with_help("to compare, write `==`")
    }

    fn comparison(&mut self, left: Expr, sign: Comparison) -> Parsed {
        let right = self.expression(Precedence::Comparison)?;
        if !matches!(self.token, Token::Compare(_)) {
            return Ok(Expr::Compare(sign, Box::new([left, right])));
        }
        let mut links = vec![(sign, right)];
        while let Token::Compare(sign) = self.token {
            self.advance()?;
            links.push((sign, self.sibling(Precedence::Comparison)?));
        }
        Ok(Expr::Chain(Box::new(left), links.into()))
    }

    fn choice(&mut self, condition: Expr) -> Parsed {
        let then = self.expression(Precedence::Statement)?;
        self.expect(b':')?;
        Ok(Expr::Choice(Box::new([condition, then, self.sibling(Precedence::Assignment)?])))
    }

    /// Parses an expression beside the last one, and keeps the greater height.
    pub fn sibling(&mut self, outer: Precedence) -> Parsed {
        let height = self.height;
        let expr = self.expression(outer)?;
        self.height = self.height.max(height);
        Ok(expr)
    }

    fn operand(&mut self, outer: Precedence) -> Parsed {
        let literal = match self.token {
            Token::Whole(number) => i64::try_from(number)
                .map_or_else(|_| Expr::Literal(Box::new(number.into())), Expr::whole),
            Token::Real(number) => Expr::Float(number),
            Token::Text(text) => Expr::Literal(Box::new(text.into())),
            Token::Name("true") => Expr::Float(1.0),
            Token::Name("false") => Expr::Float(0.0),
            Token::Name(name) => return self.named(name, outer),
            Token::Arithmetic(Arithmetic::Subtract) => return self.prefixed(Unary::Negate),
            Token::Mark(b'!') => return self.prefixed(Unary::Not),
            Token::Mark(b'~') => return self.prefixed(Unary::Complement),
            Token::Mark(b'(') => return self.bracketed(),
            Token::Mark(b'[') => return self.list(),
            _ => return Err(self.expected("a value")),
        };
        self.advance()?;
        Ok(literal)
    }

    fn prefixed(&mut self, sign: Unary) -> Parsed {
        self.advance()?;
        Ok(Expr::Unary(sign, Box::new(self.expression(Precedence::Prefix)?)))
    }

    fn bracketed(&mut self) -> Parsed {
        self.advance()?;
        let inner = self.expression(Precedence::Statement)?;
        self.expect(b')')?;
        Ok(inner)
    }

    pub fn advance(&mut self) -> Parsed<Token<'t>> {
        let (token, bytes) = self.lexer.next()?;
        self.end = mem::replace(&mut self.bytes, bytes).end;
        Ok(mem::replace(&mut self.token, token))
    }

    pub fn take(&mut self, mark: u8) -> Parsed<bool> {
        let found = matches!(self.token, Token::Mark(next) if next == mark);
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    pub fn expect(&mut self, mark: u8) -> Parsed<()> {
        if self.take(mark)? { Ok(()) } else { Err(self.expected(&format!("`{}`", mark as char))) }
    }

    pub fn expected(&self, what: &str) -> SyntaxError {
        let place = if self.token == Token::End { "at the end of the script" } else { "here" };
        SyntaxError::new(format!("expected {what} {place}"), self.bytes.clone())
    }
}

fn binding(token: Token) -> Option<Precedence> {
    Some(match token {
        Token::Assign(_) => Precedence::Assignment,
        Token::Mark(b'?') => Precedence::Choice,
        Token::Binary(Binary::Or) => Precedence::Or,
        Token::Binary(Binary::And) => Precedence::And,
        Token::Compare(_) => Precedence::Comparison,
        Token::Binary(Binary::BitOr | Binary::BitXor) => Precedence::BitOr,
        Token::Binary(Binary::BitAnd) => Precedence::BitAnd,
        Token::Binary(Binary::Join) | Token::Arithmetic(Arithmetic::Add | Arithmetic::Subtract) => {
            Precedence::Sum
        }
        Token::Arithmetic(_) | Token::Binary(Binary::Remainder) => Precedence::Product,
        _ => return None,
    })
}
