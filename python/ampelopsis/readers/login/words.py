"""The words that sites use for signing in, signing out and destroying, in common languages.

The patterns match what `words_of` gives: lower case, no accents, and single spaces between the words.
"""

import re
import unicodedata

MAX_LENGTH = 200
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=[0-9])")
_WORD = re.compile(r"[^\W_]+")
_ACCENT = re.compile("[\u0300-\u036f]")


def words_of(text: str) -> str:
    """The words of a label or of a name such as deleteUser, in the form that the patterns here match."""
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", _HUMP.sub(" ", text[:MAX_LENGTH]).casefold()))
    return " ".join(_WORD.findall(unicodedata.normalize("NFC", plain).replace("ı", "i")))


def any_of(phrases: str) -> str:
    """A pattern for any of these phrases, which commas part. A space in one may be left out."""
    choices = sorted({words_of(each).replace(" ", " ?") for each in phrases.split(",")}, key=len, reverse=True)
    return f"(?:{'|'.join(choices)})"


SIGN_OUT = any_of(
    """log out, log off, sign out, sign off, log me out, sign me out, end session, close session, abmelden, abmeldung,
    ausloggen, déconnexion, se déconnecter, déconnecter, me déconnecter, cerrar sesión, cerrar la sesión, desconectar,
    desconectarse, terminar sessão, encerrar sessão, disconnetti, disconnettiti, uitloggen, afmelden, log uit, logga ut,
    logg ut, log ud, kirjaudu ulos, wyloguj, wyloguj się, odhlásit, odhlásit se, odhlásiť, odhlášení, kijelentkezés,
    deconectare, çıkış yap, oturumu kapat, αποσύνδεση, đăng xuất, ログアウト, サインアウト, 退出登录, 登出, 로그아웃,
    تسجيل الخروج, התנתק, התנתקות"""
)
# These sign out only when they stand alone.
LEAVE = any_of("exit, quit, disconnect, salir, sair, esci, çıkış, keluar, выйти, выход, вийти, вихід, 退出, 注销")
SIGN_IN = any_of(
    """log in, log on, sign in, sign on, anmelden, anmeldung, einloggen, connexion, se connecter, identifiez vous,
    iniciar sesión, inicio de sesión, acceder, entrar, iniciar sessão, accedi, inloggen, aanmelden, logga in, logg inn,
    log ind, kirjaudu, zaloguj, logowanie, přihlášení, přihlásit, bejelentkezés, giriş, войти, вход, увійти, вхід,
    ログイン, サインイン, 登录, 登入, 로그인, تسجيل الدخول"""
)
DESTROY = any_of(
    """delete, del, remove, destroy, erase, purge, discard, revoke, deactivate, unsubscribe, unpublish, uninstall,
    löschen, loeschen, entfernen, kündigen, stornieren, abbestellen, supprimer, effacer, retirer, résilier, désabonner,
    eliminar, borrar, quitar, excluir, apagar, remover, elimina, rimuovi, cancella, verwijder, verwijderen, ta bort,
    radera, slett, slet, poista, usuń, smazat, odstranit, törlés, șterge, sil, kaldır, διαγραφή, hapus, xóa, удалить,
    видалити, 削除, 削除する, 退会, 删除, 移除, 刪除, 삭제, حذف, מחק"""
)
# These destroy only with a thing to act on: "Cancel" alone leads back, and "Trash" is a folder.
END = any_of("cancel, close, clear, empty, wipe, disable, terminate, trash, annuler, vider, cancelar, vaciar, leeren")
THING = any_of(
    """account, profile, user, member, item, product, order, cart, basket, wishlist, address, card, post, page, comment,
    message, file, folder, image, photo, record, row, entry, entries, project, task, note, list, key, token, session,
    subscription, booking, invoice, data, history, trash, cache, all, selected, everything, it, konto, eintrag, artikel,
    bestellung, warenkorb, compte, commande, panier, cuenta, pedido, carrito, conta, ordine, konta, аккаунт, запись,
    заказ, アカウント, 账户, 账号, 계정"""
)
FILLER = any_of(
    """my, me, your, this, these, the, from, to, now, here, permanently, forever, confirm, yes, do, ajax, btn, button,
    link, action, php, mein, meine, mon, ma, le, la, mi, el, minha, il, mijn, を"""
)
