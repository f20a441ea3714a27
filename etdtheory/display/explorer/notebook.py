"""The marimo app. A cell runs again when a control that it reads is moved."""
# marimo writes cells with no annotations, and shows the bare expression that ends one.
# mypy: ignore-errors

import marimo

app = marimo.App(width="full", app_title="etdtheory explorer")


@app.cell
def _():
    import marimo as mo

    from etdtheory.display.explorer import controls
    from etdtheory.display.explorer.serving import opening

    start = opening()
    return controls, mo, start


@app.cell
def _(controls, mo, start):
    def _bank(sliders):
        return mo.ui.dictionary(
            {
                name: mo.ui.slider(
                    steps=list(slider.stops),
                    value=slider.start,
                    label=slider.label.replace("_", r"\_"),
                    debounce=True,
                    show_value=True,
                    full_width=True,
                )
                for name, slider in sliders.items()
            }
        )

    algorithm = mo.ui.radio(controls.ALGORITHMS, value=start.algorithm, inline=True)
    truncation = mo.ui.dropdown(controls.TRUNCATIONS, value="none", label="truncate")
    common, own = _bank(start.sliders), _bank(start.parameters)
    return algorithm, common, own, truncation


@app.cell
def _(algorithm, common, mo, own, truncation):
    mo.sidebar(
        [
            mo.vstack(
                [
                    mo.md("**Algorithm**"),
                    algorithm,
                    common["lambda"],
                    common["beta"],
                    mo.md("**Problem**"),
                    common["gamma"],
                    *own.values(),
                    mo.md("**Runs**"),
                    common["radius"],
                    common["stepsize"],
                    truncation,
                    common["K"],
                ]
            )
        ],
        width="21rem",
    )
    return


@app.cell
def _(algorithm, common, mo, own, start, truncation):
    scene = start.scene(algorithm.value, common.value, own.value, truncation.value)
    _headline, details = scene.verdicts()
    mo.Html(_headline)
    return details, scene


@app.cell
def _(mo, scene):
    mo.Html(scene.picture())
    return


@app.cell
def _(details, mo):
    mo.Html(details)
    return


if __name__ == "__main__":
    app.run()
