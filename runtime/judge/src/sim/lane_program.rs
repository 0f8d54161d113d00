//! Any result that depends on its operands alone, as a list of steps that each compute all the lanes
//! of one node. That is several times quicker than the model's evaluator, which walks the meaning for each lane.

use bowyer_model::{BinaryOp, DataType, Expr, Meaning, NodeId, convert};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

/// Each lane is extended by its sign, if it has one.
type Row = [i64; 16];

pub struct LaneProgram {
    /// Those that are not constant.
    steps: Vec<Step>,
    rows: RefCell<Vec<Row>>,
    result: usize,
    result_type: DataType,
}

struct Step {
    /// Its children are rows.
    expr: Expr,
    row: usize,
    lanes: usize,
    element: DataType,
    /// The element and the lanes of its first child.
    child: (DataType, usize),
    is_scalar: bool,
}

#[inline(always)]
fn wrap(element: DataType, value: i64) -> i64 {
    let unused = 64 - element.bits();
    match element.is_signed() {
        true => value << unused >> unused,
        false => value & (u64::MAX >> unused) as i64,
    }
}

impl LaneProgram {
    /// `None` if the result reads more than its operands, or works on whole registers.
    pub fn new(meaning: &Meaning, data_type: DataType, index: usize) -> Option<LaneProgram> {
        let assignment = meaning.results.get(index)?;
        let lanes = assignment.lanes.resolve(data_type);
        let mut builder = Builder {
            meaning,
            data_type,
            steps: Vec::new(),
            rows: Vec::new(),
            is_constant: Vec::new(),
            known: FxHashMap::default(),
        };
        let result = builder.row(assignment.value, lanes as usize)?.into();
        Some(LaneProgram {
            result,
            result_type: builder.element(assignment.value).with_lanes(lanes),
            steps: builder.steps,
            rows: builder.rows.into(),
        })
    }

    /// `None` if an operand is undefined or a divisor is 0, which may or may not matter.
    pub fn run(&self, operand: impl Fn(usize) -> Option<u128>) -> Option<u128> {
        let rows = &mut *self.rows.borrow_mut();
        self.steps
            .iter()
            .try_for_each(|step| step.run(rows, &operand))?;
        let (bits, lanes) = (self.result_type.bits(), self.result_type.lanes() as usize);
        let lanes = rows[self.result][..lanes].iter().rev();
        let packed = lanes.fold(0, |all, &lane| {
            all << bits | u128::from(lane as u64 & u64::MAX >> (64 - bits))
        });
        Some(self.result_type.to_register(packed))
    }
}

impl Step {
    #[inline]
    fn run(&self, rows: &mut [Row], operand: &impl Fn(usize) -> Option<u128>) -> Option<()> {
        let (element, (child, width)) = (self.element, self.child);
        let (earlier, own) = rows.split_at_mut(self.row);
        let (out, row) = (&mut own[0][..self.lanes], |id: NodeId| {
            &earlier[usize::from(id)]
        });
        macro_rules! fill {
            (|$k:ident| $lane:expr) => {
                for ($k, lane) in out.iter_mut().enumerate() {
                    *lane = wrap(element, $lane);
                }
            };
        }
        match self.expr {
            Expr::Operand(index) => {
                let (bits, stride) = (
                    operand(index.into())?,
                    if self.is_scalar { 0 } else { element.bits() },
                );
                fill!(|k| (bits >> (k as u32 * stride % 128)) as i64);
            }
            Expr::Gather(first) => fill!(|k| operand(usize::from(first) + k)? as i64),
            Expr::Constant(bits) => out.fill(wrap(element, bits as i64)),
            Expr::Lane => fill!(|k| k as i64),
            Expr::Unary(op, a) => fill!(|k| op.apply(element, row(a)[k] as u64) as i64),
            Expr::Binary(op, a, b) => {
                let (a, b, last) = (row(a), row(b), i64::from(element.bits() - 1));
                // An unsigned lane of 64 bits is not ordered as its row is.
                let is_plain = !element.is_float() && (element.is_signed() || last < 63);
                match (op, is_plain) {
                    (BinaryOp::Add, true) => fill!(|k| a[k].wrapping_add(b[k])),
                    (BinaryOp::Sub, true) => fill!(|k| a[k].wrapping_sub(b[k])),
                    (BinaryOp::Mul, true) => fill!(|k| a[k].wrapping_mul(b[k])),
                    (BinaryOp::Min, true) => fill!(|k| a[k].min(b[k])),
                    (BinaryOp::Max, true) => fill!(|k| a[k].max(b[k])),
                    (BinaryOp::Shl, true) => fill!(|k| a[k] << (b[k] & last)),
                    (BinaryOp::Shr, true) => fill!(|k| a[k] >> (b[k] & last)),
                    (BinaryOp::And, _) => fill!(|k| a[k] & b[k]),
                    _ => fill!(|k| op.apply(element, a[k] as u64, b[k] as u64)? as i64),
                }
            }
            Expr::Compare(op, a, b) => {
                fill!(|k| op.holds(child, row(a)[k] as u64, row(b)[k] as u64).into())
            }
            Expr::Select(condition, a, b) => {
                fill!(|k| row(if row(condition)[k] == 0 { b } else { a })[k])
            }
            Expr::Convert(a) if child.is_float() == element.is_float() => fill!(|k| row(a)[k]),
            Expr::Convert(a) => fill!(|k| convert(child, element, row(a)[k] as u64) as i64),
            Expr::Reduce(op, a) => {
                let (&first, rest) = row(a)[..width].split_first()?;
                let total = match op {
                    BinaryOp::Add if !element.is_float() => {
                        rest.iter().fold(first, |all, &it| all.wrapping_add(it))
                    }
                    _ => rest
                        .iter()
                        .try_fold(first as u64, |all, &it| op.apply(element, all, it as u64))?
                        as i64,
                };
                out.fill(wrap(element, total));
            }
            Expr::Extract(a, index) => fill!(|k| row(a)[row(index)[k] as usize & (width - 1)]),
            Expr::Cycle
            | Expr::Fetching
            | Expr::Flags(_)
            | Expr::ReturnAddress
            | Expr::Response => return None,
        }
        Some(())
    }
}

struct Builder<'a> {
    meaning: &'a Meaning,
    data_type: DataType,
    steps: Vec<Step>,
    rows: Vec<Row>,
    is_constant: Vec<bool>,
    known: FxHashMap<(NodeId, usize), NodeId>,
}

impl Builder<'_> {
    fn element(&self, id: NodeId) -> DataType {
        self.meaning.node(id).element.resolve(self.data_type)
    }

    /// The row of a node's first lanes.
    fn row(&mut self, id: NodeId, lanes: usize) -> Option<NodeId> {
        if let Some(&row) = self.known.get(&(id, lanes)) {
            return Some(row);
        }
        let (expr, element) = (self.meaning.node(id).expr, self.element(id));
        let reads_more = matches!(
            expr,
            Expr::Cycle | Expr::Fetching | Expr::Flags(_) | Expr::ReturnAddress | Expr::Response
        );
        if reads_more || element == DataType::Word {
            return None;
        }
        let first = expr.children().next().unwrap_or(id);
        let width = match expr {
            Expr::Reduce(..) | Expr::Extract(..) => {
                self.meaning.node(first).lanes.resolve(self.data_type) as usize
            }
            _ => lanes,
        };
        let counts = [width, lanes, lanes];
        let children: Vec<_> = expr
            .children()
            .zip(counts)
            .map(|(it, lanes)| self.row(it, lanes))
            .collect::<Option<_>>()?;
        let is_constant = !matches!(expr, Expr::Operand(_) | Expr::Gather(_))
            && children.iter().all(|&it| self.is_constant[usize::from(it)]);
        let mut children = children.into_iter();
        let step = Step {
            expr: expr.map_children(|_| children.next().unwrap_or(0)),
            row: self.rows.len(),
            lanes,
            element,
            child: (self.element(first), width),
            is_scalar: matches!(expr, Expr::Operand(it) if self.meaning.parameters[usize::from(it)].scalar),
        };
        let row = NodeId::try_from(step.row).ok()?;
        self.rows.push([0; 16]);
        self.is_constant.push(is_constant);
        match is_constant {
            true => step.run(&mut self.rows, &|_| None)?,
            false => self.steps.push(step),
        }
        self.known.insert((id, lanes), row);
        Some(row)
    }
}
