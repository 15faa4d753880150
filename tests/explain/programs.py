"""Source that several of these tests explain."""

HEAT = """
import numpy as np
import burnish


def laplacian(u):
    return u[:-2] - 2 * u[1:-1] + u[2:]


@burnish.jit
def heat(u, rate, steps=3):
    for _ in range(steps):
        u[1:-1] += rate * laplacian(u)
    return u.max()


@burnish.jit
def scale(x, y):
    for i in range(1, len(x)):
        x[i] = 2 * y[i]


if __name__ == "__main__":
    heat(np.ones(50_000), 0.25)
    scale(np.ones(100), np.ones(100))
"""

MARKUP = (
    "</code></pre><script>document.title = 'ran'</script><img src=x> [bold red]x[/] [/oops] :smile: {{ 7 * 7 }} {0}"
)
HOSTILE = f"""
def hostile(x, label):
    for i in range(1, len(x)):  # {MARKUP} \x1b[31m \x1b]0;title\x07 \u202e
        x[i] += x[i - len("<b>[/x]\x1b[2J{{0}}") // 12] * x[0]
    return x
"""
