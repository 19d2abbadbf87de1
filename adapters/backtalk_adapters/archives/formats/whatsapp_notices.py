"""What WhatsApp for Android writes under a person's name, with nothing to mark it as its own."""

from unicodedata import normalize

from backtalk_adapters.archives.archive import Skipped
from backtalk_adapters.archives.text import DIRECTION_MARKS

# By language, with the wordings of older versions too.
_DELETED = """
    This message was deleted | You deleted this message
    تم حذف هذه الرسالة | لقد حذَفت هذه الرسالة
    Diese Nachricht wurde gelöscht | Du hast diese Nachricht gelöscht
    Se eliminó este mensaje | Este mensaje fue eliminado | Eliminaste este mensaje
    Ce message a été supprimé | Vous avez supprimé ce message
    הודעה זו נמחקה | מחקת את ההודעה הזו | מחקת הודעה זו
    यह मैसेज डिलीट कर दिया गया है | आपने यह मैसेज डिलीट किया | यह संदेश मिटाया गया | आपने यह संदेश मिटाया
    Pesan ini dihapus | Pesan ini telah dihapus | Anda menghapus pesan ini | Anda telah menghapus pesan ini
    Questo messaggio è stato eliminato | Hai eliminato questo messaggio
    このメッセージは削除されました | このメッセージを削除しました
    Dit bericht is verwijderd | U hebt dit bericht verwijderd
    Ta wiadomość została usunięta | Usunąłeś(-ęłaś) tę wiadomość | Usunąłeś(aś) tę wiadomość
    Mensagem apagada | Esta mensagem foi apagada | Você apagou esta mensagem | Apagou esta mensagem
    Данное сообщение удалено | Вы удалили данное сообщение | Вы удалили это сообщение
    Bu mesaj silindi | Bu mesajı sildiniz
    Це повідомлення було видалено | Ви видалили це повідомлення
    这条消息已被删除 | 您已删除这条消息 | 信息已删除 | 此訊息已刪除 | 您已刪除此訊息
"""
_CALLS_AND_PLACES = """
    Missed voice call | Missed video call | live location shared
    Missed group voice call | Missed group video call
    مكالمة صوتية فائتة | مكالمة فيديو فائتة | تمت مشاركة الموقع المباشر
    Verpasster Sprachanruf | Verpasster Videoanruf | Live-Standort wird geteilt
    Llamada perdida | Llamada de voz perdida | Videollamada perdida | ubicación en tiempo real compartida
    Appel vocal manqué | Appel vidéo manqué | Localisation en direct partagée
    שיחה קולית שלא נענתה | שיחת וידאו שלא נענתה | משתף מיקום בשידור חי
    मिस्ड वॉइस कॉल | मिस्ड वीडियो कॉल | लाइव स्थान साझा किया गया
    Panggilan suara tak terjawab | Panggilan video tak terjawab | Lokasi terkini dibagikan
    Chiamata vocale persa | Videochiamata persa | posizione attuale condivisa
    不在着信 | 音声通話不在着信 | ビデオ通話不在着信 | ライブロケーション共有
    Gemiste spraakoproep | Gemiste video-oproep | live locatie gedeeld
    Nieodebrane połączenie | Nieodebrane poł. głosowe | Nieodebrane poł. wideo
    udostępniona transmisja położenia
    Chamada de voz perdida | Chamada de vídeo perdida | Videochamada perdida | localização atual compartilhada
    Пропущенный аудиозвонок | Пропущенный видеозвонок | Геоданные отправлены
    Cevapsız sesli arama | Cevapsız görüntülü arama | Mevcut konum paylaşıldı
    Пропущений аудіодзвінок | Пропущений відеодзвінок | геодані надіслано
    未接语音通话 | 未接视频通话 | 共享实时位置 | 未接語音通話 | 未接視像通話 | 實時位置已分享
"""
_LONGEST = 60


def notice_in(said: str) -> Skipped | None:
    """Why a message is skipped, if all of it is one of these notices."""
    return _NOTICES.get(_folded(said)) if len(said) <= _LONGEST else None


def _folded(notice: str) -> str:
    return normalize("NFC", notice).translate(DIRECTION_MARKS).strip().rstrip(".。।").casefold()


_NOTICES = {
    _folded(notice): reason
    for reason, table in ((Skipped.DELETED, _DELETED), (Skipped.NO_TEXT, _CALLS_AND_PLACES))
    for notice in table.strip().replace("\n", "|").split("|")
}
