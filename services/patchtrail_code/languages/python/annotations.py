"""Python's type annotations, which no test is expected to notice."""

import ast

from patchtrail_code.languages.python.ast_parser import parse_python

_FOR_TYPES = ("typing", "typing_extensions", "collections.abc")


def without_types(content: bytes) -> bytes | None:
    try:
        return ast.unparse(_Untyped().generic_visit(parse_python(content))).encode()
    except (SyntaxError, ValueError, RecursionError):
        return None


class _Untyped(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST | None:
        match node:
            case ast.arg():
                node.annotation = None
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                node.returns = None
            case ast.AnnAssign(value=None):
                # It stays, because in a data class it makes a field.
                node.annotation = ast.Name("object")
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                return ast.Assign([target], value, lineno=node.lineno)
            case ast.ImportFrom(module=module) if module in _FOR_TYPES:
                return None
            case ast.ImportFrom(module="__future__", names=[ast.alias(name="annotations")]):
                return None
            case ast.If(test=ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING"), orelse=[]):
                return None
        return self.generic_visit(node)
