//! The requests that did not fit during one walk along a queue. Starts free nothing, so they need no second try.

use rgpusim_sim::{Allocation, Placement, Request, RequestId, View};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub(super) struct Misfits(FxHashSet<RequestId>);

impl Misfits {
    /// What `placement` offers, which is not asked about a request that it has turned down.
    pub(super) fn place(
        &mut self,
        placement: &dyn Placement,
        request: &Request,
        view: &View<'_>,
    ) -> Option<Allocation> {
        if self.0.contains(&request.id()) {
            return None;
        }
        let offer = placement.place(request, view);
        if offer.is_none() {
            self.0.insert(request.id());
        }
        offer
    }
}
