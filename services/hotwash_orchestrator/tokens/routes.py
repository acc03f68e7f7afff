from fastapi import APIRouter, Request

from hotwash.schemas.tokens import Caller, IssuedToken, NewToken, SignInLink, Token
from hotwash.store import tokens
from hotwash_orchestrator.dependencies import Admin, Anyone, Db
from hotwash_orchestrator.gate import SIGN_IN_PATH

router = APIRouter(prefix="/v1", tags=["tokens"])


@router.get("/me")
async def who_am_i(caller: Anyone) -> Caller:
    """The name and role of the token that was sent."""
    return caller


@router.post("/tokens", status_code=201)
def issue_token(new: NewToken, db: Db, _: Admin) -> IssuedToken:
    return tokens.issue(db, new)


@router.get("/tokens")
def list_tokens(db: Db, _: Admin) -> list[Token]:
    return tokens.list_tokens(db)


@router.delete("/tokens/{name}", status_code=204)
def revoke_token(name: str, request: Request, db: Db, _: Admin) -> None:
    """Revoke a token, and with it every console session that it opened."""
    tokens.revoke(db, name)
    request.app.state.callers.forget()


@router.post("/tokens/{name}/sign-in", status_code=201)
def new_sign_in_link(name: str, db: Db, _: Admin) -> SignInLink:
    """A single-use link that opens the console as this token's holder."""
    code = tokens.new_sign_in_code(db, name)
    return SignInLink(path=f"{SIGN_IN_PATH}?code={code}", expires_in_s=tokens.CODE_LIFE_S)
