//! Parses SQL, unless it is so long or so deep that planning it would take minutes or overflow a stack.

use std::collections::VecDeque;

use datafusion::sql::parser::{DFParser, Statement};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};

use super::errors::from_engine;
use crate::display::units;
use crate::error::{Error, Result};

const MAX_SQL_BYTES: usize = 1 << 20;
/// Each operator of `a OR b OR c` nests what came before it, and so does each `UNION` or `JOIN`.
const MAX_CHAINED_OPERATORS: usize = 1000;

/// Statements are copied and planned by recursion, and the caller's thread may have a small stack.
/// Only the part of this one that is used takes memory.
pub(super) fn with_enough_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(MAX_CHAINED_OPERATORS * (64 << 10), work)
}

pub(super) fn parse(sql: &str) -> Result<VecDeque<Statement>> {
    if sql.len() > MAX_SQL_BYTES {
        let limit = units::bytes(MAX_SQL_BYTES as f64);
        return Err(Error::Query(format!(
            "the SQL is longer than {limit}, which is the limit. Split it, or join a table in place of a long list"
        )));
    }
    // Text that has no tokens is the parser's to explain.
    let tokens = Tokenizer::new(&GenericDialect {}, sql)
        .tokenize()
        .unwrap_or_default();
    if longest_chain(&tokens) > MAX_CHAINED_OPERATORS {
        return Err(Error::Query(format!(
            "the SQL chains more than {MAX_CHAINED_OPERATORS} operators, which is the limit. Use IN (…) or a VALUES list"
        )));
    }
    DFParser::parse_sql(sql).map_err(from_engine)
}

/// What is chained at one level of brackets.
#[derive(Default)]
struct Level {
    in_expression: usize,
    tables: usize,
}

/// How deep the operators nest at most, counting those of the brackets around them.
fn longest_chain(tokens: &[Token]) -> usize {
    use Keyword::{EXCEPT, INTERSECT, JOIN, UNION};

    let (mut outer, mut level) = (Vec::new(), Level::default());
    let (mut outer_count, mut longest) = (0, 0);
    for token in tokens {
        match token {
            Token::LParen => {
                outer_count += level.in_expression + level.tables;
                outer.push(std::mem::take(&mut level));
            }
            Token::RParen => {
                level = outer.pop().unwrap_or_default();
                outer_count -= level.in_expression + level.tables;
            }
            Token::SemiColon => level = Level::default(),
            Token::Comma => level.in_expression = 0,
            Token::Word(word) => match word.keyword {
                UNION | INTERSECT | EXCEPT | JOIN => {
                    level = Level {
                        in_expression: 0,
                        tables: level.tables + 1,
                    }
                }
                Keyword::WHEN | Keyword::THEN => level.in_expression = 0,
                Keyword::AND | Keyword::OR | Keyword::IS | Keyword::LIKE => {
                    level.in_expression += 1
                }
                _ => {}
            },
            Token::Plus
            | Token::Minus
            | Token::Mul
            | Token::Div
            | Token::Mod
            | Token::StringConcat
            | Token::DoubleColon => level.in_expression += 1,
            _ => {}
        }
        longest = longest.max(outer_count + level.in_expression + level.tables);
    }
    longest
}
