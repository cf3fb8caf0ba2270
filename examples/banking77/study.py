"""Reproduce a published calibration study of BANKING77 through nightcal. See README.md beside this file."""

import argparse
import tempfile
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from deltalake import DeltaTable, write_deltalake
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import MultinomialNB

import nightcal

NIGHT = date(2026, 1, 1)
ACT_AT = 0.9
PUBLISHED = pd.DataFrame(
    {
        "naive Bayes": [0.797, 0.54, 0.002, 1.0, 0.517],
        "logistic regression": [0.888, 0.248, 0.211, 0.995, 0.181],
        "with temperature": [0.888, 0.031, 0.789, 0.972, 0.141],
    },
    index=["accuracy", "ECE", "coverage at 0.90", "accuracy at 0.90", "escalated for 95% accuracy"],
)
PUBLISHED_ACT_RATES = {"its 7 intents": 0.921, "other intents": 0.29}


def answers(schema, question, labels, scores):
    """One question's decisions with their labels. `scores` is a frame by option, or P(true) for a yes/no."""
    rows = {
        "decision_id": [f"{schema}-{i:05}" for i in range(len(labels))],
        "question_id": pa.repeat(question, len(labels)),
        "schema_id": pa.repeat(schema, len(labels)),
        "decided_at": pa.repeat(datetime.combine(NIGHT, datetime.min.time(), UTC), len(labels)),
        "question_type": pa.repeat("noul" if scores.ndim == 1 else "choice", len(labels)),
        "label": np.asarray(labels, str),
    }
    if scores.ndim == 1:
        return pa.table(rows | {"noul": scores})
    offsets, names = np.arange(len(labels) + 1) * scores.shape[1], np.tile(scores.columns, len(labels))
    return pa.table(
        rows | {"probabilities": pa.MapArray.from_arrays(offsets, names, scores.to_numpy().ravel())}
    )


def predict(model, features, labels, queries):
    return pd.DataFrame(model.fit(features, labels).predict_proba(queries), columns=model.classes_)


def out_of_fold(features, labels):
    scores = cross_val_predict(LogisticRegression(C=4), features, labels, cv=3, method="predict_proba")
    return pd.DataFrame(scores, columns=np.unique(labels))


def all_intents(train, test):
    """Answers on held-out folds of the training set, to fit a temperature on, and answers on the test set."""
    words = TfidfVectorizer(ngram_range=(1, 2), max_features=20000)
    features, queries = words.fit_transform(train.text), words.transform(test.text)
    logistic = predict(LogisticRegression(C=4), features, train.category, queries)
    models = predict(MultinomialNB(), features, train.category, queries), logistic, logistic
    held_out = [answers("77 intents", "intent", train.category, out_of_fold(features, train.category))]
    return held_out, [
        answers(name, "intent", test.category, p) for name, p in zip(PUBLISHED, models, strict=True)
    ]


def few_intents(train, test, intents):
    """Likewise for a model that knows only these intents, asked as a choice and as one yes/no per intent."""
    train, own = train[train.category.isin(intents)], test.category.isin(intents)
    words = TfidfVectorizer(ngram_range=(1, 2), max_features=20000)
    features = words.fit_transform(train.text)

    def both_ways(schema, labels, score):
        yield answers(schema, "intent", labels, score(train.category))
        for intent in intents:
            yield answers(schema, intent, labels == intent, score(train.category == intent)[True].to_numpy())

    def on_test(schema, part):
        queries = words.transform(part.text)
        return both_ways(
            schema, part.category, lambda y: predict(LogisticRegression(C=4), features, y, queries)
        )

    held_out = both_ways("7 intents", train.category, lambda y: out_of_fold(features, y))
    return list(held_out), [*on_test("its 7 intents", test[own]), *on_test("other intents", test[~own])]


def run_night(folder, parts, temperatures, **settings):
    """Write a warehouse, run its night, and return a function that reads an output table."""
    rows = pa.concat_tables(parts, promote_options="default")
    schemas = rows["schema_id"].unique().to_pylist()
    by_type = pa.array(
        [temperatures.get(schema, {}) for schema in schemas], pa.map_(pa.string(), pa.float64())
    )
    tables = {
        "decisions": rows.drop_columns("label"),
        "outcomes": rows.select(["decision_id", "question_id", "label"]),
        "schema_versions": pa.table(
            {
                "schema_id": schemas,
                "version": [1] * len(schemas),
                "temperature_by_type": by_type,
                "abstain_threshold": [ACT_AT] * len(schemas),
            }
        ),
    }
    for name, table in tables.items():
        write_deltalake(folder / name, table)
    inputs = {name: {"path": str(folder / name)} for name in tables}
    inputs["decisions"]["logged"] = "raw"
    config = {"engine": "embedded", "inputs": inputs, "output": {"path": str(folder / "calibration")}}
    nightcal.run(config | {"bins": 15, "bin_closed": "right"} | settings, NIGHT)
    return lambda name: (
        pa.table(DeltaTable(folder / "calibration" / name).scan()).to_pandas().set_index("schema_id")
    )


def study(data, folder):
    """The study's table, its out-of-schema result and the framing comparison, as frames by title."""
    train, test = (pd.read_csv(data / f"{name}.csv") for name in ("train", "test"))
    intents = train.category.value_counts().index[:7].tolist()
    (held_out, tested), (few_held_out, few_tested) = (
        all_intents(train, test),
        few_intents(train, test, intents),
    )

    fits = run_night(folder / "training", held_out + few_held_out, {})("proposals")
    fitted = {
        s: dict(zip(f.question_type, f.fitted_temperature, strict=True)) for s, f in fits.groupby(level=0)
    }
    read = run_night(
        folder / "test",
        tested + few_tested,
        {"with temperature": fitted["77 intents"]} | dict.fromkeys(PUBLISHED_ACT_RATES, fitted["7 intents"]),
        cascade={"fallback_accuracy": 0.97, "cost_ratio": 100},
        framing=[{"schema_id": s, "choice": "intent", "nouls": intents} for s in PUBLISHED_ACT_RATES],
    )

    choice = "question_type == 'choice'"
    metrics = read("metrics").query(f"{choice} and slice_key == 'all'")
    risk = read("risk_coverage").query(f"{choice} and slice_key == 'all' and scale == 'current'")
    risk = risk[risk.is_abstain_threshold]
    limits = read("thresholds").query(f"{choice} and scale == 'current' and target_error == 0.05")
    figures = metrics.accuracy, metrics.ece, risk.coverage, 1 - risk.error, 1 - limits.uncertified_coverage
    ours = pd.DataFrame(figures, index=PUBLISHED.index)[PUBLISHED.columns]
    beyond = {"ECE low": metrics.ece_lo, "ECE high": metrics.ece_hi, "certified for 95%": limits.coverage}
    beyond |= {"cascade accuracy": risk.cascade_accuracy, "cascade cost": risk.cascade_cost}
    acted = [risk.coverage["its 7 intents"], risk.out_of_schema_acted["other intents"]]
    framing = read("framing").query(f"threshold == {ACT_AT}").loc[list(PUBLISHED_ACT_RATES), "n_decisions":]
    return {
        "The study's table": pd.DataFrame({"published": PUBLISHED.unstack(), "nightcal": ours.unstack()}),
        "What nightcal adds": pd.DataFrame(beyond).loc[PUBLISHED.columns],
        "Acted on at 0.90": pd.DataFrame({"published": PUBLISHED_ACT_RATES}).assign(nightcal=acted),
        "Choice against yes/no, at 0.90": framing.loc[:, :"matched_disagreement"].T,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with BANKING77's train.csv and test.csv")
    data = parser.parse_args().data
    if not all((data / name).is_file() for name in ("train.csv", "test.csv")):
        parser.error(f"{data} lacks train.csv or test.csv. Name the folder that holds both.")
    with tempfile.TemporaryDirectory() as folder:
        for title, frame in study(data, Path(folder)).items():
            print(f"\n{title}\n{frame.to_string(float_format='{:.3f}'.format, na_rep='-')}")


if __name__ == "__main__":
    main()
