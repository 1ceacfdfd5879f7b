"""Resolves the content of `broker.toml` to a plan, applying defaults and expanding packs."""

from collections.abc import Collection, Iterator
from typing import TypeVar, get_args

from pydantic import BaseModel

from broker.core.plan import (
    LOADS_RULE,
    Plan,
    Requirement,
    Table,
    format_context_name,
    is_path_glob,
    list_covered_contexts,
    split_context_name,
)
from broker.core.text import truncate
from broker.core.validation import validate_model
from broker.errors import BrokerError, suggest_choices, suggest_close_match
from broker.project.contract.inheritance import resolve_states
from broker.project.contract.schema import Contract, StateConfig, dump_table
from broker.project.contract.toml_parser import MAX_NESTING_DEPTH, find_requirement_lines, parse_tables
from broker.rules import PACKS, RULES, load_pack_class, load_rule_class
from broker.rules.scope import Scope

MALFORMED = "malformed"
MAX_CONTEXT_COUNT = 10_000
MAX_CHECK_COUNT = 500_000
ScopeT = TypeVar("ScopeT", bound=Scope)


def resolve_contract(source: bytes) -> Plan:
    if not (raw_tables := parse_tables(source)):
        raise BrokerError(MALFORMED, "The contract is empty. It needs an [app] and a [[require]] table.")
    contract = validate_model(Contract, raw_tables, MALFORMED)
    _check_limit(len(contract.states), MAX_CONTEXT_COUNT, "states")
    if not contract.require:
        raise BrokerError(MALFORMED, "The contract requires nothing. Add a [[require]] table.")
    tables = {name: value for name, value in contract if isinstance(value, BaseModel)}
    states, bases = resolve_states(
        {name: dump_state_table(state) for name, state in contract.states.items()},
        {name: _list_inheritance_chain(contract, name) for name in contract.states},
    )
    plan = Plan(
        settings={name: dump_table(table) for name, table in tables.items()},
        viewports={name: dump_table(viewport) for name, viewport in contract.viewports.items()},
        states=states,
        require={},
    )
    if bases:
        plan["bases"] = bases
    check_count = 0
    for index, requirement_table in enumerate(contract.require):
        try:
            for name, requirement in _resolve_requirements(contract, requirement_table, f"require[{index}]"):
                if name == LOADS_RULE or name in plan["require"]:
                    raise BrokerError(
                        MALFORMED, (f"require[{index}]: the id '{name}' is already in use. Give it another 'id'.")
                    )
                plan["require"][name] = requirement
                check_count += len(requirement["contexts"])
        except BrokerError as error:
            line_numbers = find_requirement_lines(source)
            line_hint = f" See line {line_numbers[index]}." if len(line_numbers) == len(contract.require) else ""
            raise BrokerError(MALFORMED, error.message + line_hint) from error
        _check_limit(check_count, MAX_CHECK_COUNT, "checks")
    _check_coverage(contract, plan)
    return plan


def dump_state_table(state: StateConfig) -> Table:
    """Return `state` as a plan table, without the values that it inherits."""
    table = state.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"from_", "viewports"})
    return {"path": "/", **table}


def _list_inheritance_chain(contract: Contract, name: str) -> list[str]:
    chain = [name]
    while (base := contract.states[chain[-1]].from_) is not None:
        _check_names_defined([base], contract.states, f"states.{chain[-1]}.from", "state")
        if base in chain:
            raise BrokerError(MALFORMED, f"states.{name}.from: circular inheritance ({' → '.join([*chain, base])}).")
        chain.append(base)
        _check_limit(len(chain), MAX_NESTING_DEPTH, "states in one 'from' chain")
    return chain


def _resolve_requirements(
    contract: Contract, requirement_table: Table, key_path: str
) -> Iterator[tuple[str, Requirement]]:
    kinds = [kind for kind in ("rule", "pack") if kind in requirement_table]
    if len(kinds) != 1 or not isinstance(name := requirement_table[kinds[0]], str):
        typo_hint = next(
            (f" '{key}' is not a valid key.{hint}" for key in requirement_table if (hint := _suggest_kind(key))), ""
        )
        raise BrokerError(MALFORMED, f"{key_path}: give either 'rule' or 'pack', by name.{typo_hint}")
    if correction := _suggest_correct_key(kinds[0], name):
        raise BrokerError(MALFORMED, f"{key_path}.{kinds[0]}: no {kinds[0]} '{name}'. Write {correction}.")
    _check_names_defined([name], RULES if kinds == ["rule"] else PACKS, f"{key_path}.{kinds[0]}", kinds[0])
    keys = {key: value for key, value in requirement_table.items() if key != kinds[0]}
    if kinds == ["rule"]:
        rule = validate_model(load_rule_class(name), keys, MALFORMED, key_path)
        if name == "preserve":
            rule = _exclude_crawled_states(contract, rule, key_path)
        yield rule.id or name, _build_requirement(name, rule, _resolve_contexts(contract, rule, key_path))
        return
    pack = validate_model(load_pack_class(name), keys, MALFORMED, key_path)
    contexts = _resolve_contexts(contract, pack, key_path)
    for member, (rule_name, params) in pack.get_members().items():
        rule = validate_model(load_rule_class(rule_name), params, MALFORMED, f"{key_path}.{member}")
        if pack.advisory is not None:
            rule = rule.model_copy(update={"advisory": pack.advisory})
        yield f"{pack.id or name}.{member}", _build_requirement(rule_name, rule, contexts)


def _exclude_crawled_states(contract: Contract, scope: ScopeT, key_path: str) -> ScopeT:
    """A design is approved for one page, so a state that stands for many has none."""
    crawled = [name for name, state in contract.states.items() if is_path_glob(state.path or "")]
    if named := [name for name in scope.states or () if name in crawled]:
        raise BrokerError(MALFORMED, f"{key_path}.states: '{named[0]}' is a glob, and a design belongs to one page.")
    states = [name for name in contract.states if name not in crawled] if scope.states is None else scope.states
    return scope.model_copy(update={"states": states})


def _suggest_correct_key(kind: str, name: str) -> str:
    """Return the correct syntax if `name` is valid under a key other than `kind`, or else "".

    A spelling suggestion would be misleading in that case.
    """
    if kind == "pack":
        return f'rule = "{name}"' if name in RULES else ""
    if name in PACKS:
        return f'pack = "{name}"'
    if name in RULES:
        return ""
    from broker.rules.element import ElementState

    return f'rule = "element" with is = "{name}"' if name in get_args(ElementState) else ""


def _suggest_kind(key: str) -> str:
    return "" if key in ("rule", "pack") else suggest_close_match(key, ["rule", "pack"])


def _build_requirement(rule_name: str, rule: Scope, contexts: list[str]) -> Requirement:
    params = {key: value for key, value in dump_table(rule).items() if key not in Scope.model_fields}
    return Requirement(rule=rule_name, params=params, advisory=bool(rule.advisory), contexts=contexts)


def _resolve_contexts(contract: Contract, scope: Scope, key_path: str) -> list[str]:
    _check_names_defined(scope.states or [], contract.states, f"{key_path}.states", "state")
    _check_names_defined(scope.viewports or [], contract.viewports, f"{key_path}.viewports", "viewport")
    selected_viewports = set(contract.viewports if scope.viewports is None else scope.viewports)
    viewport_indexes = {name: index for index, name in enumerate(contract.viewports) if name in selected_viewports}
    contexts: list[str] = []
    for state in dict.fromkeys(contract.states if scope.states is None else scope.states):
        state_viewports = contract.states[state].viewports
        _check_names_defined(state_viewports or [], contract.viewports, f"states.{state}.viewports", "viewport")
        common_viewports = (
            viewport_indexes
            if state_viewports is None
            else sorted(viewport_indexes.keys() & set(state_viewports), key=viewport_indexes.__getitem__)
        )
        contexts += (format_context_name(state, viewport) for viewport in common_viewports)
        _check_limit(len(contexts), MAX_CONTEXT_COUNT, "contexts")
    if not contexts:
        raise BrokerError(
            MALFORMED, (f"{key_path}: covers no context. None of its 'states' uses any of its 'viewports'.")
        )
    return contexts


def _check_coverage(contract: Contract, plan: Plan) -> None:
    contexts = list_covered_contexts(plan)
    _check_limit(len(contexts), MAX_CONTEXT_COUNT, "contexts")
    used = {split_context_name(name)[0] for name in contexts} | {state.from_ for state in contract.states.values()}
    for name in contract.states:
        if name not in used:
            raise BrokerError(MALFORMED, f"states.{name}: no requirement covers this state.")


def _check_names_defined(names: list[str], defined_names: Collection[str], key_path: str, kind: str) -> None:
    for name in names:
        if name not in defined_names:
            raise BrokerError(
                MALFORMED, f"{key_path}: no {kind} '{truncate(name, 120)}'.{suggest_choices(name, defined_names)}"
            )


def _check_limit(count: int, limit: int, noun: str) -> None:
    if count > limit:
        raise BrokerError(MALFORMED, f"The contract has more than {limit:,} {noun}, which is the limit.")
