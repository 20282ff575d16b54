/// Makes `HOOKS`, and a macro that lists their signatures. Rows are as in the table of GL calls,
/// but with the whole way through the pipeline.
#[macro_export]
macro_rules! table {
    ($(#[$attribute:meta])* macro $signatures:ident;
     $([$($exported:ident)*] [$($other:ident)*] ($($argument:ident: $kind:ty),*) -> $result:ty
        => |$site:ident, $real:ident| $body:expr;)*) => {
        pub static HOOKS: &[&[::tilescope_gl::Hook<$crate::System>]] = &[$(
            ::tilescope_gl::hooks!([$($exported)* $($other)*] ($($argument: $kind),*) -> $result, |$site: $crate::System, $real| $body)
        ),*];

        $(#[$attribute])*
        macro_rules! $signatures {
            ($each:ident) => {
                $($each!([$($exported)*] [$($other)*] ($($argument: $kind),*) -> $result);)*
            };
        }
    };
}
