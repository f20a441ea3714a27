"""The marimo app. A cell runs again when a control that it reads is moved."""
# marimo writes cells with no annotations, and shows the bare expression that ends one.
# mypy: ignore-errors

import marimo

app = marimo.App(width="full", app_title="etdtheory explorer")


@app.cell
def _():
    import marimo as mo

    from etdtheory.display.explorer import page
    from etdtheory.display.explorer.controls import TRUNCATIONS
    from etdtheory.display.explorer.serving import served

    def bank(sliders):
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

    controls = served[-1]
    algorithm = mo.ui.radio(controls.algorithms, value=next(iter(controls.algorithms)))
    truncation = mo.ui.dropdown(TRUNCATIONS, value="none", label="truncate")
    common, own = bank(controls.sliders), bank(controls.parameter_sliders)
    return algorithm, bank, common, controls, mo, own, page, truncation


@app.cell
def _(algorithm, bank, controls, mo):
    options = bank(controls.option_sliders(algorithm.value))
    _starts = controls.switches(algorithm.value).items()
    switches = mo.ui.dictionary({name: mo.ui.checkbox(on, label=name) for name, on in _starts})
    return options, switches


@app.cell
def _(algorithm, common, mo, options, own, switches, truncation):
    _column = [
        mo.md("**Algorithm**"),
        algorithm,
        common["lambda"],
        mo.hstack(switches.values(), justify="start", wrap=True),
        *(slider for name, slider in options.items() if switches.value.get(name, True)),
        mo.md("**Problem**"),
        common["gamma"],
        *own.values(),
        mo.md("**Runs**"),
        common["radius"],
        common["stepsize"],
        truncation,
        common["K"],
    ]
    mo.sidebar([mo.vstack(_column)], width="21rem")
    return


@app.cell
def _(algorithm, common, controls, mo, options, own, page, switches, truncation):
    scene = controls.scene(
        algorithm.value,
        switches=switches.value,
        options=options.value,
        positions=common.value,
        parameters=own.value,
        truncate=truncation.value,
    )
    _headline, details = page.verdicts(scene)
    mo.Html(_headline)
    return details, scene


@app.cell
def _(mo, page, scene):
    mo.Html(page.picture(scene))
    return


@app.cell
def _(details, mo):
    mo.Html(details)
    return


if __name__ == "__main__":
    app.run()
