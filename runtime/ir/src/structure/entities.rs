//! The indices of values, blocks, functions, globals and frame objects.

/// Declares types of index, each with the prefix that it is shown with.
#[macro_export]
macro_rules! entities {
    ($($name:ident = $prefix:literal),*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
    )*};
}

entities!(
    Value = "v",
    Block = "bb",
    FunctionId = "fn",
    GlobalId = "global",
    FrameId = "frame"
);
