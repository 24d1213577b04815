// Collections, trait objects, a thread and panics that unwind through destructors.
use std::collections::{BTreeMap, HashMap};
use std::{panic, sync::mpsc, thread};

struct Noisy(usize);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("dropped {:>4}", self.0);
    }
}

#[inline(never)]
fn descend(depth: usize, words: &[String]) -> usize {
    let _noisy = Noisy(depth);
    match depth {
        0 => words[words.len() + depth].len(),
        3 => panic::catch_unwind(|| descend(depth - 1, words)).unwrap_or(0),
        _ => descend(depth - 1, words) + 1,
    }
}

fn main() {
    let (sender, receiver) = mpsc::channel();
    let maker = thread::spawn(move || {
        for number in 0..300u32 {
            sender.send(format!("{:x} {:.3}", number * 7919 % 101, f64::from(number) / 7.0)).unwrap();
        }
    });
    let mut words: Vec<String> = receiver.iter().collect();
    maker.join().unwrap();
    println!("{}", descend(6, &words));
    words.sort();
    let measures: [Box<dyn Fn(&str) -> usize>; 2] =
        [Box::new(|word| word.to_uppercase().len()), Box::new(|word| word.split(' ').count())];
    let mut counts = HashMap::new();
    for (word, measure) in words.iter().zip(measures.iter().cycle()) {
        *counts.entry(&word[..1]).or_insert(0) += measure(word);
    }
    println!("{:#?}", counts.into_iter().collect::<BTreeMap<_, _>>());
}
