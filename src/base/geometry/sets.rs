/// Union-find, for the connected pieces of a mesh. A set is named by its lowest member.
pub struct DisjointSets(Vec<u32>);

impl DisjointSets {
    pub fn new(count: usize) -> Self {
        Self((0..count as u32).collect())
    }

    #[inline]
    pub fn find(&mut self, mut item: u32) -> u32 {
        while self.0[item as usize] != item {
            self.0[item as usize] = self.0[self.0[item as usize] as usize];
            item = self.0[item as usize];
        }
        item
    }

    pub fn join(&mut self, a: u32, b: u32) {
        let a = self.find(a);
        let b = self.find(b);
        self.0[a.max(b) as usize] = a.min(b);
    }

    /// Each item's set.
    pub fn into_labels(mut self) -> Vec<u32> {
        (0..self.0.len() as u32).map(|item| self.find(item)).collect()
    }
}
