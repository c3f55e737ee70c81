//! Questions for a person, their answers, owners and images.
