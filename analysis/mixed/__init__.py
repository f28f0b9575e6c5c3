"""Mixed logistic models, written as lme4 formulas. `fit.glmer` is the way in."""
