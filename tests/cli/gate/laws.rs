//! The gate agrees with a full check of each side.

use proptest::prelude::*;

use crate::support::Scratch;
use crate::support::programs::{LANGUAGES, programs, seeded};

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn a_rewrite_blocks_only_on_the_fault_that_it_brings(old in programs(), new in programs()) {
        for language in &LANGUAGES {
            let scratch = Scratch::repository_of(&[]);
            old.write(language, &scratch);
            scratch.commit();
            let before = scratch.blocking_rules(&[]);
            prop_assert!(scratch.blocking_rules(&["--staged"]).is_empty());
            new.write(language, &scratch);
            let mut brought = scratch.blocking_rules(&[]);
            brought.retain(|rule| !before.contains(rule));
            prop_assert_eq!(&scratch.blocking_rules(&["--base", "HEAD"]), &brought);
            prop_assert_eq!(&scratch.stage().blocking_rules(&["--staged"]), &brought);
            prop_assert_eq!(&scratch.blocking_rules(&["--staged", "--no-cache"]), &brought);
        }
    }
}
