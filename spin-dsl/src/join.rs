//! Running several futures in one process.

use std::future::poll_fn;

use spin_core::rust::{Combinator, Order, Pollable, Slot};

/// Runs futures in one process until all have ended, and gives their outputs, as tokio's does. It takes up to 12.
///
/// After `biased;` they are always polled in order. Each runs until it has to wait, so unlike processes they
/// interleave only where they wait.
///
/// ```
/// # use spin_dsl::{prelude::*, sync::mpsc};
/// #[proctype]
/// async fn echo() {
///     let (sender, receiver) = mpsc::channel(1);
///     let (got, sent) = join!(receiver.recv(), sender.send(7));
///     assert_eq!((got, sent), (Some(7), Ok(())));
/// }
///
/// let mut model = Model::new();
/// model.spawn(echo());
/// model.check().assert_holds();
/// ```
#[macro_export]
macro_rules! join {
    (biased; $($future:expr),+ $(,)?) => {
        $crate::__private::Join::join(($($future,)+), true).await
    };
    ($($future:expr),+ $(,)?) => {
        $crate::__private::Join::join(($($future,)+), false).await
    };
}

/// [`join!`] for futures that give `Result`s. At the first error it drops the others, half way as they may be.
#[macro_export]
macro_rules! try_join {
    (biased; $($future:expr),+ $(,)?) => {
        $crate::__private::TryJoin::try_join(($($future,)+), true).await
    };
    ($($future:expr),+ $(,)?) => {
        $crate::__private::TryJoin::try_join(($($future,)+), false).await
    };
}

/// A tuple of futures.
#[expect(missing_docs, reason = "only `join!` uses it")]
pub trait Join {
    type Output;

    fn join(self, is_biased: bool) -> impl Future<Output = Self::Output>;
}

/// A tuple of futures that may fail with an `E`.
#[expect(missing_docs, reason = "only `try_join!` uses it")]
pub trait TryJoin<T, E> {
    fn try_join(self, is_biased: bool) -> impl Future<Output = Result<T, E>>;
}

macro_rules! joins {
    ([$($done:tt)*]) => {};
    ([$($done:tt)*] $future:ident $value:ident $index:tt $($rest:tt)*) => {
        joins!($($done)* $future $value $index);
        joins!([$($done)* $future $value $index] $($rest)*);
    };
    ($($future:ident $value:ident $index:tt)*) => {
        impl<$($future: IntoFuture),*> Join for ($($future,)*) {
            type Output = ($($future::Output,)*);

            #[track_caller]
            fn join(self, is_biased: bool) -> impl Future<Output = Self::Output> {
                let mut combinator = joining([$($index),*].len(), is_biased);
                let mut arms = ($(Slot::new(Some(self.$index.into_future())),)*);
                async move {
                    while next(&mut combinator, &mut [$(&mut arms.$index),*]).await.is_some() {}
                    combinator.finish();
                    ($(arms.$index.output(),)*)
                }
            }
        }

        impl<Error, $($value, $future: IntoFuture<Output = Result<$value, Error>>),*> TryJoin<($($value,)*), Error>
            for ($($future,)*)
        {
            #[track_caller]
            fn try_join(self, is_biased: bool) -> impl Future<Output = Result<($($value,)*), Error>> {
                let mut combinator = joining([$($index),*].len(), is_biased);
                let mut arms = ($(Slot::new(Some(self.$index.into_future())),)*);
                async move {
                    while next(&mut combinator, &mut [$(&mut arms.$index),*]).await.is_some() {
                        $(if arms.$index.peek().is_some_and(Result::is_err) {
                            combinator.finish();
                            arms.$index.output()?;
                        })*
                    }
                    combinator.finish();
                    Ok(($(arms.$index.output()?,)*))
                }
            }
        }
    };
}
joins!([] A T0 0 B T1 1 C T2 2 D T3 3 E T4 4 F T5 5 G T6 6 H T7 7 I T8 8 J T9 9 K T10 10 L T11 11);

#[track_caller]
fn joining(futures: usize, is_biased: bool) -> Combinator {
    Combinator::new(if is_biased { Order::Biased } else { Order::Join }, futures)
}

fn next(combinator: &mut Combinator, arms: &mut [&mut dyn Pollable]) -> impl Future<Output = Option<usize>> {
    poll_fn(|_| combinator.poll_next(arms))
}

/// The output of `future`, unless `limit` ends while that waits.
#[track_caller]
pub(crate) fn first_of<F: Future>(future: F, limit: impl Future) -> impl Future<Output = Option<F::Output>> {
    let mut combinator = Combinator::new(Order::Biased, 2);
    let (mut future, mut limit) = (Slot::new(Some(future)), Slot::new(Some(limit)));
    async move {
        let first = next(&mut combinator, &mut [&mut future, &mut limit]).await;
        combinator.finish();
        (first == Some(0)).then(|| future.output())
    }
}
