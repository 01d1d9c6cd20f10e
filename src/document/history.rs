/// A value with undo and redo. Edits gather into one step until they are committed, so a drag is undone whole.
#[derive(Debug, Clone)]
pub struct History<T> {
    past: Vec<T>,
    committed: T,
    present: T,
    future: Vec<T>,
}

impl<T: Clone + PartialEq> History<T> {
    pub fn new(value: T) -> Self {
        Self { past: Vec::new(), committed: value.clone(), present: value, future: Vec::new() }
    }

    pub fn present(&self) -> &T {
        &self.present
    }

    pub fn edit(&mut self, value: T) {
        self.present = value;
    }

    /// A copy with `change` applied to every step.
    pub(crate) fn map(&self, change: impl Fn(&T) -> T) -> Self {
        let [past, future] = [&self.past, &self.future].map(|steps| steps.iter().map(&change).collect());
        Self { past, committed: change(&self.committed), present: change(&self.present), future }
    }

    pub(crate) fn commit(&mut self) {
        if self.present != self.committed {
            self.past.push(std::mem::replace(&mut self.committed, self.present.clone()));
            self.future.clear();
        }
    }

    pub fn can_undo(&self) -> bool {
        !self.past.is_empty() || self.present != self.committed
    }

    pub fn can_redo(&self) -> bool {
        !self.future.is_empty() && self.present == self.committed
    }

    pub fn undo(&mut self) {
        self.commit();
        if let Some(value) = self.past.pop() {
            self.present = value.clone();
            self.future.push(std::mem::replace(&mut self.committed, value));
        }
    }

    pub fn redo(&mut self) {
        self.commit();
        if let Some(value) = self.future.pop() {
            self.present = value.clone();
            self.past.push(std::mem::replace(&mut self.committed, value));
        }
    }
}
