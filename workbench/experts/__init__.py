"""Experts: single-modality systems that enrol subjects and score probes against them."""

lazy from . import base as base
lazy from . import phonetic as phonetic
lazy from . import union as union
lazy from .augmentation import AlignedCopies as AlignedCopies
lazy from .back_ends.base import BackEnd as BackEnd
lazy from .back_ends.cosine import CosineBackEnd as CosineBackEnd
lazy from .back_ends.gmm import GmmBackEnd as GmmBackEnd
lazy from .back_ends.gmm import UbmBackEnd as UbmBackEnd
lazy from .back_ends.plda import PldaBackEnd as PldaBackEnd
lazy from .back_ends.svm import SvmBackEnd as SvmBackEnd
lazy from .background import BackgroundPipeline as BackgroundPipeline
lazy from .background import Gallery as Gallery
lazy from .base import Enrolled as Enrolled
lazy from .base import Expert as Expert
lazy from .enrolled import EnrolledPipeline as EnrolledPipeline
lazy from .face_crops import aligned_faces as aligned_faces
lazy from .face_crops import train_detector as train_detector
lazy from .normalisation import Cohorts as Cohorts
lazy from .normalisation import MeanNorm as MeanNorm
lazy from .normalisation import TNorm as TNorm
lazy from .pipeline import Pipeline as Pipeline
lazy from .presets.custom import EmbeddingExpert as EmbeddingExpert
lazy from .presets.custom import GmmExpert as GmmExpert
lazy from .presets.custom import UbmExpert as UbmExpert
lazy from .presets.custom import audio_embedding as audio_embedding
lazy from .presets.custom import image_embedding as image_embedding
lazy from .presets.custom import precomputed as precomputed
lazy from .presets.hazen import SubbandExpert as SubbandExpert
lazy from .presets.hazen import eigenlips as eigenlips
lazy from .presets.hazen import face_svm as face_svm
lazy from .presets.hazen import gmm_ubm as gmm_ubm
lazy from .presets.hazen import phonetic_gmm as phonetic_gmm
lazy from .presets.hazen import posterior_union as posterior_union
lazy from .presets.hazen import robust_systems as robust_systems
lazy from .presets.hazen import subband_baseline as subband_baseline
lazy from .presets.hazen import universal_compensation as universal_compensation
lazy from .presets.recommended import blind_qualities as blind_qualities
lazy from .presets.recommended import face_union as face_union
lazy from .presets.recommended import recommended_face as recommended_face
lazy from .presets.recommended import recommended_speech as recommended_speech
lazy from .presets.sanderson import concatenation as concatenation
lazy from .presets.sanderson import eigenfaces as eigenfaces
lazy from .presets.sanderson import noise_quality as noise_quality
lazy from .presets.sanderson import speech_gmm as speech_gmm
lazy from .pretrained import resemblyzer as resemblyzer
lazy from .pretrained import resemblyzer_embedding as resemblyzer_embedding
lazy from .pretrained import sface as sface
lazy from .pretrained import wespeaker as wespeaker
lazy from .speech import SpeechFeatures as SpeechFeatures
lazy from .speech import SubbandFeatures as SubbandFeatures
lazy from .speech import WidebandFeatures as WidebandFeatures
lazy from .supervectors import SupervectorBackEnd as SupervectorBackEnd
lazy from .union import UnionBackEnd as UnionBackEnd

__all__ = [name for name in dir() if name[0] != "_"]
__dir__ = __all__.copy
