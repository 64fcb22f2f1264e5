//! The caches in front of a flash, which every copy of a pipeline's state shares.

use super::cache::Cache;
use barebench_board::Timing;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

/// A handle on the caches in front of a flash. Their contents are no part of the state of a pipeline that
/// holds the handle, so all handles are equal.
#[derive(Clone)]
pub(crate) struct FlashCache(Rc<RefCell<Logged>>);

/// One use of a cache, and what it came to.
#[derive(Clone, Copy)]
pub(crate) struct Use {
    address: u32,
    /// The use was of the separate cache for constants.
    is_apart: bool,
    missed: bool,
}

struct Logged {
    /// The cache for code, which may hold constants too, and the cache for constants.
    caches: [Option<Cache>; 2],
    shares_with_data: bool,
    /// The uses since [`FlashCache::start_log`].
    log: Option<Vec<Use>>,
    /// Whether each of the next uses misses. [`FlashCache::repeats`] has made them already.
    made_ahead: VecDeque<bool>,
}

impl FlashCache {
    /// Empty caches of the shapes that `timing` gives. `None` if the flash has no cache.
    pub(crate) fn new(timing: Timing) -> Option<Self> {
        timing.cache.or(timing.data_cache)?;
        let logged = Logged {
            caches: [timing.cache, timing.data_cache].map(|shape| shape.map(Cache::new)),
            shares_with_data: !timing.cache_is_for_code && timing.data_cache.is_none(),
            log: None,
            made_ahead: VecDeque::new(),
        };
        Some(Self(Rc::new(RefCell::new(logged))))
    }

    /// Uses the line that holds an address, and says whether it had to be fetched.
    pub(super) fn misses(&self, address: u64, is_data: bool) -> bool {
        let Logged {
            caches,
            shares_with_data,
            log,
            made_ahead,
        } = &mut *self.0.borrow_mut();
        let is_apart = is_data && !*shares_with_data;
        let Some(cache) = &mut caches[usize::from(is_apart)] else {
            return true;
        };
        let missed = made_ahead
            .pop_front()
            .unwrap_or_else(|| cache.misses(address));
        if let Some(log) = log {
            log.push(Use {
                address: address as u32,
                is_apart,
                missed,
            });
        }
        missed
    }

    pub(crate) fn start_log(&self) {
        self.0.borrow_mut().log = Some(Vec::new());
    }

    /// The uses since [`start_log`](Self::start_log).
    pub(crate) fn end_log(&self) -> Vec<Use> {
        self.0.borrow_mut().log.take().unwrap_or_default()
    }

    /// Makes a block's uses again, and says whether each came to the same. If not, the block must be run
    /// next: it makes the same uses up to the first that differed, and is given their outcomes.
    #[inline]
    pub(crate) fn repeats(&self, uses: &[Use]) -> bool {
        let Logged {
            caches, made_ahead, ..
        } = &mut *self.0.borrow_mut();
        let differs = |old: &Use| {
            let cache = caches[usize::from(old.is_apart)].as_mut();
            cache.is_some_and(|cache| cache.misses(old.address.into()) != old.missed)
        };
        let Some(first) = uses.iter().position(differs) else {
            return true;
        };
        made_ahead.extend(uses[..first].iter().map(|old| old.missed));
        made_ahead.push_back(!uses[first].missed);
        false
    }

    pub(crate) fn empty(&self) {
        for cache in self.0.borrow_mut().caches.iter_mut().flatten() {
            cache.empty();
        }
    }

    pub(crate) fn hash_contents(&self, hasher: &mut impl Hasher) {
        self.0.borrow().caches.hash(hasher);
    }
}

impl PartialEq for FlashCache {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for FlashCache {}

impl Hash for FlashCache {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
