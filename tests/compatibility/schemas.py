"""Says how a JSON Schema has changed in ways that would break a program written against the earlier one."""

_CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_SHAPES = ("pattern", "format", "multipleOf", "uniqueItems", "propertyNames")


class Schemas:
    """`old` and `new` are the documents in which each side's `$ref` is looked up."""

    def __init__(self, old, new):
        self._documents = old, new
        self._entered = set()

    def input(self, old, new, place):
        """Whatever was accepted must still be."""
        return self._compare(old, new, place, sent=True)

    def output(self, old, new, place):
        """Whatever could be relied on must still be there. Fields and words may be added."""
        return self._compare(old, new, place, sent=False)

    def _compare(self, old, new, place, sent):
        pair = id(old), id(new)
        if pair in self._entered:  # A schema that holds itself.
            return []
        self._entered.add(pair)
        olds, news = _alternatives(old, self._documents[0]), _alternatives(new, self._documents[1])
        found = []
        for before in olds:
            if sent or before.get("type") != "null":
                found += min((self._one(before, after, place, sent) for after in news), key=_distance(place))
        if sent and "default" in old and new.get("default") != old["default"]:
            found.append(f"{place} has another default")
        if not sent and not found and not _types(news) <= _types(olds) and None not in _types(olds):
            found.append(f"{place} has another type")
        self._entered.remove(pair)
        return found

    def _one(self, old, new, place, sent):
        before, after = old.get("type"), new.get("type")
        widened = after is None or (before, after) == ("integer", "number")
        if before != after and not (widened if sent else before is None):
            return [f"{place} has another type"]
        found = [*_lost_words(old, new, place, sent), *(_narrowings(old, new, place) if sent else [])]
        found += self._fields(old, new, place, sent)
        for part in ("items", "additionalProperties"):
            if isinstance(old.get(part), dict) or isinstance(new.get(part), dict):
                found += self._compare(_schema(old.get(part)), _schema(new.get(part)), f"{place}[]", sent)
        if len(old.get("prefixItems", [])) != len(new.get("prefixItems", [])):
            return [*found, f"{place} has another length"]
        for index, items in enumerate(zip(old.get("prefixItems", []), new.get("prefixItems", []), strict=True)):
            found += self._compare(*items, f"{place}[{index}]", sent)
        return found

    def _fields(self, old, new, place, sent):
        fields, found = new.get("properties", {}), []
        for name, schema in old.get("properties", {}).items():
            if name in fields:
                found += self._compare(schema, fields[name], f"{place}.{name}", sent)
            else:
                found.append(f"{place}.{name} is gone")
        before, after = set(old.get("required", [])), set(new.get("required", []))
        if sent:
            return found + [f"{place}.{name} is now required" for name in sorted(after - before)]
        unsure = (name for name in sorted(before - after) if name in fields)
        return found + [f"{place}.{name} may now be missing" for name in unsure]


def _alternatives(schema, document):
    if "$ref" in schema:
        target = document
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        return _alternatives(target, document)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [each for choice in choices for each in _alternatives(choice, document)]
    return [schema]


def _distance(place):
    """The counterpart of an alternative is the one of its own type from which it differs least."""
    return lambda breaks: (breaks == [f"{place} has another type"], len(breaks))


def _schema(part):
    return part if isinstance(part, dict) else {}


def _types(alternatives):
    return {each.get("type") for each in alternatives}


def _words(schema):
    return [schema["const"]] if "const" in schema else schema.get("enum")


def _lost_words(old, new, place, sent):
    before, after = _words(old), _words(new)
    if after is None:
        return []
    if before is None:
        return [f"{place} is narrower: enum"] if sent else []
    return [f"{place} has lost the value {word!r}" for word in before if word not in after]


def _narrowings(old, new, place):
    rules = [rule for rule in _CEILINGS if rule in new and (rule not in old or new[rule] < old[rule])]
    rules += [rule for rule in _FLOORS if rule in new and (rule not in old or new[rule] > old[rule])]
    rules += [rule for rule in _SHAPES if rule in new and new[rule] != old.get(rule)]
    if new.get("additionalProperties") is False and old.get("additionalProperties") is not False:
        rules.append("additionalProperties")
    return [f"{place} is narrower: {rule}" for rule in rules]
