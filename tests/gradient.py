"""The gradient methods' steps as their papers write them, as an independent route."""

METHODS = "tdc", "tdrc", "gtd2", "proximal-gtd2", "htd"


def literal_steps(name, theta, h, z, plain, phi, interest, reward, next_phi, gamma, lambda_):
    """The step of θ over α, and of h over ηα. γ and λ are those of the next state."""
    delta = reward + gamma * next_phi @ theta - phi @ theta
    if name == "htd":
        difference = phi - gamma * next_phi
        return delta * z + ((z - plain) @ h) * difference, delta * z - (plain @ h) * difference
    fit = interest * (phi @ h) * phi
    first = fit if name.endswith("gtd2") else delta * z
    correction = gamma * (1 - lambda_) * (z @ h) * next_phi
    return first - correction, delta * z - fit - (h if name == "tdrc" else 0)
